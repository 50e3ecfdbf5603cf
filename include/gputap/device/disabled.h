/* device.h under GPUTAP_DISABLE: every macro leaves its arguments' side effects and no more. */
#ifndef GPUTAP_DEVICE_DISABLED_H
#define GPUTAP_DEVICE_DISABLED_H

#include "site_names.h"

typedef struct gt_lane {
    char unused;
} gt_lane;

#ifdef __cplusplus
#define GT_ZERO(type) (type())
#else
#define GT_ZERO(type) ((type){0})
#endif

#if defined(__CUDACC__) && !defined(GPUTAP_TARGET_CPU)
/* nvcc calls a variable unused if it is only cast to void in a comma expression. */
template <typename Any>
GT_INLINE void gt_discard(const Any &)
{
}
#define GT_DISCARD(a) gt_discard(a)
#else
#define GT_DISCARD(a) ((void)(a))
#endif

#define GT_DISCARD2(a, b) (GT_DISCARD(a), GT_DISCARD(b))
#define GT_DISCARD3(a, b, c) (GT_DISCARD2(a, b), GT_DISCARD(c))

#define gt_lane_open_as(tap, writes, name) (GT_DISCARD3(tap, writes, name), GT_ZERO(gt_lane))
#define gt_default_tap() GT_ZERO(gt_device)
#define GT_CLOSE(lane) GT_DISCARD(lane)
#define GT_NOW() ((gt_time)0)
#define GT_SPAN(lane, site, start) GT_DISCARD3(lane, GT_SITE_NAME(site), start)
#define GT_SPAN_VALUE(lane, site, start, value) \
    (GT_DISCARD3(lane, GT_SITE_NAME(site), start), GT_DISCARD(value))
#define GT_SPAN_WORK(lane, site, start, bytes, flops) \
    (GT_DISCARD3(lane, GT_SITE_NAME(site), start), GT_DISCARD2(bytes, flops))
#define GT_ACCUMULATOR() GT_ZERO(gt_accumulator)
#define GT_ACCUMULATE(accumulator, start) GT_DISCARD2(accumulator, start)
#define GT_SPAN_ACCUMULATED(lane, site, accumulator) \
    GT_DISCARD3(lane, GT_SITE_NAME(site), accumulator)
#define GT_BEGIN(lane, site) GT_DISCARD2(lane, GT_SITE_NAME(site))
#define GT_BEGIN_VALUE(lane, site, value) GT_DISCARD3(lane, GT_SITE_NAME(site), value)
#define GT_END(lane, site) GT_DISCARD2(lane, GT_SITE_NAME(site))
#define GT_END_FAILED(lane, site) GT_DISCARD2(lane, GT_SITE_NAME(site))
#define GT_CYCLES() GT_ZERO(gt_cycles)
#define GT_CYCLE_SPAN(lane, site, start) GT_DISCARD3(lane, GT_SITE_NAME(site), start)
#define GT_COUNTER(lane, site, value) GT_DISCARD3(lane, GT_SITE_NAME(site), value)
#define GT_MARK(lane, site) GT_DISCARD2(lane, GT_SITE_NAME(site))
#define GT_SEND(lane, site, id, bytes, priority) \
    (GT_DISCARD3(lane, GT_SITE_NAME(site), id), GT_DISCARD2(bytes, priority))
#define GT_RECEIVE(lane, site, id, bytes, priority) GT_SEND(lane, site, id, bytes, priority)
#define GT_TAG(lane, operation, channel) GT_DISCARD3(lane, operation, channel)
#define GT_ROLE(lane, role) GT_DISCARD2(lane, GT_SITE_NAME(role))
#define GT_ONE_IN(lane, period) GT_DISCARD2(lane, period)
#define GT_EVERY(lane) GT_DISCARD(lane)
#define GT_PIN(variable) GT_DISCARD(variable)
#define GT_SCOPE(lane, site) GT_DISCARD2(lane, GT_SITE_NAME(site))

#endif
