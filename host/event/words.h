/* The word for each value of the enumerations, as reports and settings spell it. */
#ifndef EVENT_WORDS_H
#define EVENT_WORDS_H

#include <gputap/host/monitor.h>

#include "base/phrase.h"
#include "event/catalog.h"

enum {
    LEVELS = GT_LEVEL_CRITICAL + 1,
    BACKENDS = GT_BACKEND_HIP + 1,
    SITE_CLASSES = GT_SITE_IDLE + 1,
    OPERATION_TYPES = GT_OPERATION_GRAPH + 1,
    DIRECTIONS = GT_HOST_TO_HOST + 1
};

extern const char *const kind_words[EVENT_KINDS];
extern const char *const origin_words[ORIGINS];
extern const char *const counter_words[TRACE_COUNTERS];
extern const char *const level_words[LEVELS];
extern const char *const log_echo_words[GT_LOG_ECHO_JSON + 1];
extern const char *const backend_words[BACKENDS];
extern const char *const site_class_words[SITE_CLASSES];
extern const char *const operation_words[OPERATION_TYPES];
extern const char *const direction_words[DIRECTIONS];
extern const char *const throttle_words[3]; /* by the number of the GT_THROTTLED_BY_ bit */

/* Returns a name such as "SIGTERM" or "signal 40". */
struct phrase signal_name(uint32_t number);

/* Returns the word's index, ignoring case, or `count` if it is absent. The list may hold NULLs. */
uint32_t words_find(const char *const *words, size_t count, const char *word);

#endif
