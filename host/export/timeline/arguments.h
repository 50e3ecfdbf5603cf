/* Lists an event's fields as the key-value arguments that timeline viewers show beside it. */
#ifndef EXPORT_TIMELINE_ARGUMENTS_H
#define EXPORT_TIMELINE_ARGUMENTS_H

#include "export/timeline/rows.h"

enum { EXPORT_MAX_ARGUMENTS = 16 };

/* An argument that comes from one of the event's own fields. Its details follow these. */
struct export_argument {
    const char *key;
    enum detail_type type;
    uint64_t bits;
    const char *string;
};

/* Fills `out` with the arguments that apply to the event, and returns how many. */
size_t export_arguments(const struct placed *placed,
                        struct export_argument out[EXPORT_MAX_ARGUMENTS]);
const char *export_category(const struct site *site);

#endif
