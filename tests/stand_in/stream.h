/* The stand-ins' streams. NULL is the default one; all others are non-blocking. */
#ifndef STAND_IN_STREAM_H
#define STAND_IN_STREAM_H

#include "base/vector.h"
#include "ptx/ptx.h"

struct stream;

/* One of: a launch, a copy, or the reading of the timer for an event. */
struct work {
    struct ptx_launch launch;
    void *to;
    const void *from;
    size_t size;
    uint64_t *ticks;
    void *record; /* the tool's */
};

struct stream *stream_create(void);
void stream_destroy(struct stream *stream);

/* A copy is put off until something after it needs it, so a missing wait shows. */
void stream_add(struct stream *stream, const struct work *work);
uint32_t stream_number(const struct stream *stream);
bool stream_is_busy(struct stream *stream);
void stream_wait(struct stream *stream);
void streams_wait(void);
bool streams_are_capturing(void);

/* Until called with NULL, the stream's work goes to `graph`, a vector of struct work. Returns the
 * graph that it replaces. */
struct vector *stream_capture(struct stream *stream, struct vector *graph);

#endif
