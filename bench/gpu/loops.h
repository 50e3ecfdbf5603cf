/* The benchmarks' own kernels, behind C functions. An error of the runtime ends the process, and so
 * does a kernel that meets its deadline. */
#ifndef BENCH_GPU_LOOPS_H
#define BENCH_GPU_LOOPS_H

#include <gputap/gputap.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SITE_SPAN, SITE_FIRST_PROBE, SITE_SECOND_PROBE, LOOP_SITES };

enum tracer { TRACER_NONE, TRACER_CLOSED, TRACER_BEGIN_END, TRACER_BUFFER, TRACERS };
enum neighbour { NEIGHBOUR_NONE, NEIGHBOUR_LOAD, NEIGHBOUR_FENCE, NEIGHBOURS };

/* Each turn is one span, around a chain of `work` multiply-adds and the neighbour. */
struct loop {
    enum tracer tracer;
    enum neighbour neighbour;
    gt_device tap; /* or the baseline's buffer */
    uint32_t blocks;
    uint32_t warps;
    uint32_t turns;
    uint32_t work;
};

struct loop_time {
    double seconds; /* between two events */
    double cycles;  /* of the first block's loop, without opening and closing */
};

struct loop_time loop_run(struct loop loop);

/* Each block writes a closed span every `period_ns`, or as fast as it can, for that long. */
void loop_run_paced(gt_device tap, uint32_t blocks, double period_ns, double seconds);

/* Queues a probe span after each of two events that are about `seconds` apart, with spans at
 * `period_ns` before each. Returns the time between the events. */
double loop_run_probes(gt_device tap, double period_ns, double seconds);

/* The least step of the timer, in one run of readings. */
double loop_timer_tick_ns(void);

gt_backend loop_backend(void);
uint32_t loop_sm_count(void);

/* The buffer of buffer_tracer.h, in device memory or in mapped host memory. */
struct baseline_buffer {
    gt_device target;
    void *on_host; /* NULL if it is in device memory */
};

enum memory { MEMORY_DEVICE, MEMORY_HOST };

struct baseline_buffer baseline_allocate(uint32_t writers, enum memory memory);

/* Returns whether the first event was written. */
bool baseline_free(struct baseline_buffer baseline);

#ifdef __cplusplus
}
#endif

#endif
