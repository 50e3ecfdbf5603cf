/* Captures the calling thread's stack as names, for log entries. */
#ifndef SYSTEM_STACK_H
#define SYSTEM_STACK_H

#include "base/arena.h"

enum { STACK_MAX_FRAMES = 32 };

/* Names up to `max_frames` frames, from the one that `caller` returns into, and gives their number.
 * Each is "function (file:line)", or as much of that as is known, with the module and offset. */
size_t stack_name_frames(const void *caller, size_t max_frames, struct arena *arena,
                         const char *names[STACK_MAX_FRAMES]);

/* For tests: names come from dladdr alone, as on a machine without libdw. */
void stack_do_without_libdw(bool without);

#endif
