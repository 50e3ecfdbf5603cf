/* Binds the vendor's functions for events, and maps the events' times to the host's clock. */
#include "backend/events.h"

#include <math.h>

#include "backend/library.h"
#include "base/clock.h"

/* CUDA and HIP have the same numbers. */
enum { NOT_READY = 600, STREAM_NON_BLOCKING = 1 };

enum { CLOCK_TRIES = 4 };
static const int64_t GOOD_READING_NS = 100 * NS_PER_US;
static const int64_t LONGEST_READING_NS = 2 * NS_PER_MS;

#define SYMBOL(name, field) {#name, offsetof(struct event_functions, field)}

static const struct library_symbol cuda_symbols[] = {
    SYMBOL(cuEventCreate, create),
    SYMBOL(cuEventRecord, record),
    SYMBOL(cuEventElapsedTime, elapsed),
    SYMBOL(cuEventDestroy_v2, destroy),
    SYMBOL(cuStreamCreate, create_stream),
    SYMBOL(cuStreamDestroy_v2, destroy_stream),
    SYMBOL(cuThreadExchangeStreamCaptureMode, exchange_capture_mode),
    SYMBOL(cuCtxSetCurrent, set_context),
};

static const struct library_symbol hip_symbols[] = {
    SYMBOL(hipEventCreateWithFlags, create),
    SYMBOL(hipEventRecord, record),
    SYMBOL(hipEventElapsedTime, elapsed),
    SYMBOL(hipEventDestroy, destroy),
    SYMBOL(hipStreamCreateWithFlags, create_stream),
    SYMBOL(hipStreamDestroy, destroy_stream),
    SYMBOL(hipThreadExchangeStreamCaptureMode, exchange_capture_mode),
    SYMBOL(hipSetDevice, set_device),
};
_Static_assert(sizeof cuda_symbols == sizeof hip_symbols, "one count serves both");

bool gpu_events_open(struct gpu_events *events, const struct backend_device *device)
{
    *events = (struct gpu_events){.context = device->context, .ordinal = device->ordinal};
    return !library_bind(library_in_process(device->backend->library),
                         device->backend == &cuda_backend ? cuda_symbols : hip_symbols,
                         COUNT_OF(cuda_symbols), &events->call);
}

int gpu_exchange_capture_mode(const struct backend *backend, int mode)
{
    struct gpu_events events;
    if (backend->library && gpu_events_open(&events, &(struct backend_device){.backend = backend}))
        events.call.exchange_capture_mode(&mode);
    return mode;
}

void gpu_events_close(struct gpu_events *events)
{
    gpu_events_destroy(events, events->marks[0]);
    gpu_events_destroy(events, events->marks[1]);
    if (events->stream)
        events->call.destroy_stream(events->stream);
}

void *gpu_events_create(const struct gpu_events *events)
{
    void *event;
    return events->call.create(&event, 0) == 0 ? event : NULL;
}

bool gpu_events_record(const struct gpu_events *events, void *event, void *stream)
{
    return events->call.record(event, stream) == 0;
}

void gpu_events_destroy(const struct gpu_events *events, void *event)
{
    if (event)
        events->call.destroy(event);
}

enum event_reading gpu_events_apart(const struct gpu_events *events, void *first, void *second,
                                    int64_t *apart_ns)
{
    float ms = 0;
    int result = events->call.elapsed(&ms, first, second);
    if (result != 0 || !(fabsf(ms) < 1e11F))
        return result == NOT_READY ? EVENT_NOT_YET : EVENT_UNREADABLE;

    *apart_ns = llround((double)ms * 1e6);
    return EVENT_READ;
}

/* In the relaxed mode, this thread's calls cannot spoil another thread's capture of a graph. */
static bool prepare_thread(struct gpu_events *events)
{
    const struct event_functions *call = &events->call;
    if ((call->set_context ? call->set_context(events->context)
                           : call->set_device(events->ordinal)) != 0 ||
        call->exchange_capture_mode(&(int){CAPTURE_MODE_RELAXED}) != 0)
        return false;

    if (!events->stream && call->create_stream(&events->stream, STREAM_NON_BLOCKING) != 0)
        events->stream = NULL;
    for (int i = 0; i < 2; i++)
        events->marks[i] = events->marks[i] ? events->marks[i] : gpu_events_create(events);
    return events->stream && events->marks[0] && events->marks[1];
}

/* Returns how long the reading took. The stream may share a hardware queue with a busy one. */
static int64_t mark(struct gpu_events *events)
{
    int64_t began_ns = clock_now_ns(), apart_ns;
    enum event_reading reading = EVENT_UNREADABLE;
    if (gpu_events_record(events, events->marks[0], events->stream) &&
        gpu_events_record(events, events->marks[1], events->stream))
        do
            reading = gpu_events_apart(events, events->marks[0], events->marks[1], &apart_ns);
        while (reading == EVENT_NOT_YET && clock_now_ns() - began_ns < LONGEST_READING_NS);

    int64_t now_ns = clock_now_ns();
    events->marked_ns = reading == EVENT_READ ? now_ns : 0;
    return now_ns - began_ns;
}

void gpu_events_read_clock(struct gpu_events *events)
{
    events->marked_ns = 0;
    if (prepare_thread(events))
        for (int tries = 1; mark(events) > GOOD_READING_NS && events->marked_ns; tries++)
            if (tries == CLOCK_TRIES)
                break;
}

enum event_reading gpu_events_place(const struct gpu_events *events, void *event, int64_t *time_ns)
{
    int64_t apart_ns = 0;
    enum event_reading reading = events->marked_ns
                                     ? gpu_events_apart(events, event, events->marks[1], &apart_ns)
                                     : EVENT_NOT_YET;
    *time_ns = events->marked_ns - apart_ns;
    return reading;
}
