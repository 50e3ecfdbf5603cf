/* The one rule for whether the process that writes a trace is alive. `gputap top`, the monitor's
 * heartbeats and the analysis of hangs all apply it, to the signs that each can see. */
#ifndef EVENT_LIVENESS_H
#define EVENT_LIVENESS_H

#include "event/catalog.h"

/* A process locks its trace while it writes it. Not every file system shows a lock to other hosts,
 * so only a reader on the writer's host can know that the lock is free. */
enum trace_lock { TRACE_LOCK_UNKNOWN, TRACE_LOCK_HELD, TRACE_LOCK_FREE };

enum tracer_state {
    TRACER_FINISHED, /* its trace has a proper end */
    TRACER_WRITING,
    TRACER_STOPPED, /* it holds its lock, but has ceased to write */
    TRACER_GONE
};

/* A live process adds to its trace every second. How long a pause still counts as `is_growing` is
 * for the caller to say, since that depends on the file system between it and the writer. */
static inline enum tracer_state liveness_judge(bool has_end, bool is_growing, enum trace_lock lock)
{
    if (has_end)
        return TRACER_FINISHED;
    if (is_growing && lock != TRACE_LOCK_FREE)
        return TRACER_WRITING;
    return lock == TRACE_LOCK_HELD ? TRACER_STOPPED : TRACER_GONE;
}

/* Applies the rule to the signs that were seen when the process's trace was read. */
static inline enum tracer_state liveness_of(const struct process *process)
{
    return liveness_judge(process_has_finished(process), process->is_growing,
                          process->is_locked ? TRACE_LOCK_HELD : TRACE_LOCK_UNKNOWN);
}

#endif
