/* What the exports say of an event, beside its name and time. */
#ifndef EXPORT_TIMELINE_ARGUMENTS_H
#define EXPORT_TIMELINE_ARGUMENTS_H

#include "export/timeline/rows.h"

enum { EXPORT_MAX_ARGUMENTS = 16 };

/* What an event's own fields say, before its details. */
struct export_argument {
    const char *key;
    enum detail_type type;
    uint64_t bits;
    const char *string;
};

/* Returns how many. */
size_t export_arguments(const struct placed *placed,
                        struct export_argument out[EXPORT_MAX_ARGUMENTS]);
const char *export_category(const struct site *site);

#endif
