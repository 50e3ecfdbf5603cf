/* Telling which host spans are steps of a job. */
#ifndef ANALYSIS_TIMELINE_STEP_H
#define ANALYSIS_TIMELINE_STEP_H

#include "event/event.h"

/* Whether a host span of this name is a step. `number` is then the one in its name, or -1. */
bool is_step(const char *name, const char *step_name, int64_t *number);

/* The step's number + 1, or 0 if it has none. */
static inline uint64_t step_id(const struct event *event, int64_t number)
{
    return (event->flags & EVENT_HAS_VALUE ? event->value : (uint64_t)number) + 1;
}

#endif
