/* Tells which host spans are the steps of a training or serving loop. */
#ifndef ANALYSIS_TIMELINE_STEP_H
#define ANALYSIS_TIMELINE_STEP_H

#include "event/event.h"

/* Whether a host span of this name is a step. `number` is then the one in its name, or -1. */
bool is_step(const char *name, const char *step_name, int64_t *number);

/* Returns the step's number + 1, or 0. It is the span's value, or else the number in its name. */
static inline uint64_t step_id(const struct event *event, int64_t number)
{
    return (event->flags & EVENT_HAS_VALUE ? event->value : (uint64_t)number) + 1;
}

#endif
