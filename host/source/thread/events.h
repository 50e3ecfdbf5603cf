/* Turning the records of host threads into events. */
#ifndef SOURCE_THREAD_EVENTS_H
#define SOURCE_THREAD_EVENTS_H

#include "source/thread/threads.h"

/* `ring` is that of the thread on which the record's span began. */
void host_events_take(struct host_threads *threads, struct host_ring *ring,
                      const struct host_record *record);

/* For an end that came right after its begin, which is then not needed. */
void host_events_take_whole_span(struct host_threads *threads, struct host_ring *ring,
                                 const struct host_record *end);

/* Renames the ring's track if its thread has been renamed. */
void host_events_follow_name(struct host_threads *threads, struct host_ring *ring);

void host_events_list_open(struct host_threads *threads, struct vector *spans);
void host_events_forget_open(struct host_ring *ring);

#endif
