/* The driver's events, which time the work in a stream. CUDA's and HIP's are used alike. */
#ifndef BACKEND_EVENTS_H
#define BACKEND_EVENTS_H

#include "backend/backend.h"

/* Each function returns 0 for success. */
struct event_functions {
    int (*create)(void **event, unsigned flags);
    int (*record)(void *event, void *stream);
    int (*elapsed)(float *ms, void *first, void *second);
    int (*destroy)(void *event);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*exchange_capture_mode)(int *mode);
    int (*set_context)(void *context); /* CUDA has this one, and HIP the next */
    int (*set_device)(int ordinal);
};

/* The events of one device. */
struct gpu_events {
    struct event_functions call;
    void *context;
    int ordinal;

    /* The clock is read by two events on a stream of our own, which has no other work. */
    void *stream;
    void *marks[2];
    int64_t marked_ns; /* when the second one happened, or 0 if that is not known */
};

enum event_reading { EVENT_READ, EVENT_NOT_YET, EVENT_UNREADABLE };

/* In the relaxed mode, a thread may allocate memory and wait without spoiling a graph's capture. */
enum { CAPTURE_MODE_RELAXED = 2 };

/* Sets the calling thread's mode, and returns the one that it had. */
int gpu_exchange_capture_mode(const struct backend *backend, int mode);

/* Makes no call to the driver. Returns false if the driver lacks a function. */
bool gpu_events_open(struct gpu_events *events, const struct backend_device *device);
void gpu_events_close(struct gpu_events *events);

/* These two need the device to be the thread's current one. The first returns NULL if it fails. */
void *gpu_events_create(const struct gpu_events *events);
bool gpu_events_record(const struct gpu_events *events, void *event, void *stream);
void gpu_events_destroy(const struct gpu_events *events, void *event); /* which may be NULL */

/* The rest is for one thread of gputap's own, which must call this first in each round. */
void gpu_events_read_clock(struct gpu_events *events);
enum event_reading gpu_events_apart(const struct gpu_events *events, void *first, void *second,
                                    int64_t *apart_ns);
/* Gives the host's time of an event. It is late by the time taken to see a mark. */
enum event_reading gpu_events_place(const struct gpu_events *events, void *event, int64_t *time_ns);

#endif
