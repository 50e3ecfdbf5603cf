/* The names that a program gives its threads, from any thread and at any time. */
#ifndef SOURCE_THREAD_NAMES_H
#define SOURCE_THREAD_NAMES_H

#include "base/macros.h"

/* Longer names are cut. */
enum { THREAD_NAME_BYTES = 112 };

void thread_name_give(int64_t thread_id, const char *name);
bool thread_name_find(int64_t thread_id, char name[THREAD_NAME_BYTES]);

/* A number that changes whenever this thread's name may have. It takes no lock. */
uint32_t thread_name_changes(int64_t thread_id);

#endif
