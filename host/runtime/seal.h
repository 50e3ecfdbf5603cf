/* To seal a trace is to make its file complete up to this moment, for a process that is about to
 * end without its exit handlers. */
#ifndef RUNTIME_SEAL_H
#define RUNTIME_SEAL_H

#include "runtime/ending.h"
#include "runtime/pipeline.h"

/* Unless the ending is only possible, threads that write to their rings then wait, so that they
 * write nothing that the trace would lack. This takes no lock and its waits time out, so it is safe
 * in a signal handler. The result is as for an ending_watcher. */
bool seal_trace(enum ending ending, int signal_number);

bool seal_needs_this_thread(void);

/* The polling thread calls this at each tick. It returns only if the process goes on. */
void seal_serve(struct pipeline *pipeline);

/* Call this when a pipeline has started or stopped, and in a forked child. */
void seal_reset(bool has_trace);

#endif
