/* Describes one HIP call, as the preloaded library passes it to libgputap. */
#ifndef SOURCE_HIP_CALL_H
#define SOURCE_HIP_CALL_H

#include <gputap/host/span.h>

struct hip_dim3 {
    uint32_t x, y, z;
};

/* These are the values of hipMemcpyKind, and one more for copies between devices. */
enum hip_copy_kind { HIP_H_TO_H, HIP_H_TO_D, HIP_D_TO_H, HIP_D_TO_D, HIP_BY_ADDRESS, HIP_PEER };

enum hip_action {
    HIP_PLAIN,
    HIP_LAUNCHES,        /* `kernel` is the address of its stub on the host */
    HIP_LAUNCHES_MODULE, /* `kernel` is a hipFunction_t */
    HIP_LAUNCHES_GRAPH,
    HIP_COPIES,
    HIP_FILLS,
    HIP_STARTS_OTHER_WORK, /* which only rocprofiler-sdk can time */
    HIP_WAITS,
    HIP_RESETS,
    HIP_LOADS_MODULE /* `kernel` is where the call stores the module's handle */
};

struct hip_call {
    const char *function;
    void *library;  /* the handle of the library that has the real function */
    uint32_t *type; /* atomic: the tracer caches the function's type + 1 here */
    enum hip_action action;

    void *stream;
    bool per_thread; /* the default stream is the thread's own */
    bool any_order;  /* it may overtake what is before it in the stream */

    const void *kernel;
    struct hip_dim3 grid;
    struct hip_dim3 block;
    bool grid_in_threads;
    uint64_t shared_bytes;

    const void *to; /* NULL for a symbol, which is on the device */
    const void *from;
    int way;
    uint64_t bytes;

    /* The tracer fills in the fields below. */
    gt_span span;
    uint64_t id;               /* 0 if the call is not traced */
    struct hip_timing *timing; /* the events around its work, or NULL if that is not timed */
    bool is_captured;
    bool is_left_to_sdk; /* rocprofiler-sdk times its work */
};

/* gputap_default_tap<0>, in <gputap/device/default_tap.h>. Relocatable code adds an ending. */
#define HIP_DEFAULT_TAP_SYMBOL "_ZL18gputap_default_tapILi0EE"

struct hip_tracer {
    void (*enter)(struct hip_call *call);
    void (*leave)(struct hip_call *call, int result);

    /* Takes the host's address of a variable that is being registered with the runtime. */
    void (*note_variable)(const void *variable, bool is_default_tap);
};

#endif
