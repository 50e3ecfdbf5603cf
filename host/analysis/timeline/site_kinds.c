/* Classifies a site for the timeline, by its origin, its category and its name. */
#include "analysis/timeline/site_kinds.h"

#include <string.h>

#include "analysis/timeline/timeline.h"
#include "event/calls.h"
#include "event/details.h"

static enum site_kind kind_of_call(const char *name)
{
    static const struct {
        const char *part;
        enum site_kind kind;
    } patterns[] = {
        {"LaunchHostFunc", SITE_CALL},
        {"GraphLaunch", SITE_GRAPH_LAUNCH},
        {"Launch", SITE_KERNEL_LAUNCH},
        {"DeviceSynchronize", SITE_DEVICE_SYNC},
        {"CtxSynchronize", SITE_DEVICE_SYNC},
        {"StreamSynchronize", SITE_STREAM_SYNC},
        {"EventSynchronize", SITE_EVENT_SYNC},
        {"EventQuery", SITE_QUERY},
        {"StreamQuery", SITE_QUERY},
        {"StreamBeginCapture", SITE_BEGIN_CAPTURE},
        {"StreamEndCapture", SITE_END_CAPTURE},
    };

    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (strstr(name, patterns[i].part))
            return patterns[i].kind;
    return SITE_CALL;
}

static enum site_kind kind_on_host(const struct site *site, const char *step_name)
{
    if (is_api_call_category(site->group))
        return kind_of_call(site->name);
    if (is_step(site->name, step_name, &(int64_t){0}))
        return SITE_STEP;
    if (!text_compare(site->group, "python_function"))
        return SITE_FRAME;
    return !text_compare(site->group, "cpu_op") || !text_compare(site->group, "Operator")
               ? SITE_OPERATOR
               : SITE_RANGE;
}

enum site_kind site_kind_of(const struct site *site, const char *step_name)
{
    if (site->kind == EVENT_CLAIM)
        return SITE_CLAIM;
    if (site->kind == EVENT_SEND || site->kind == EVENT_RECEIVE)
        return site->kind == EVENT_SEND ? SITE_SEND : SITE_RECEIVE;
    if (site->kind == EVENT_MARK && !text_compare(site->name, ALLOCATION_MARK))
        return SITE_ALLOCATION;
    if (site->kind != EVENT_SPAN)
        return SITE_OTHER;
    if (site->origin == ORIGIN_DEVICE)
        return SITE_LANE;
    if (site->origin == ORIGIN_GPU && site->activity != ACTIVITY_NONE)
        return SITE_WORK;
    if (site_is_gap(site))
        return SITE_GAP;
    if (site->origin == ORIGIN_GPU)
        return text_compare(site->group, "cuda_sync") == 0 ? SITE_WAIT : SITE_OTHER;
    return kind_on_host(site, step_name);
}
