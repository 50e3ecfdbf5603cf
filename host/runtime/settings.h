/* The settings come from defaults, a struct, a JSON file and the environment. The last wins. */
#ifndef RUNTIME_SETTINGS_H
#define RUNTIME_SETTINGS_H

#include <gputap/gputap.h>

#include "analysis/thresholds.h"
#include "base/status.h"
#include "base/table.h"

/* `values` holds plain numbers: a rate of 0 means 0, and the rank is not a GT_INDEX. */
struct settings {
    struct gt_config values;
    struct thresholds thresholds;
    unsigned sources;      /* a set, as runtime/sources.h describes */
    struct vector strings; /* char *: owns the strings that `values` points to */
};

gt_status settings_load(struct settings *settings, const struct gt_config *config);
void settings_free(struct settings *settings);

/* Writes the settings as "enable=on sample_rate=1 ...", to be stored in the trace. */
void settings_describe(const struct settings *settings, char *out, size_t out_size);

/* Checks a number from elsewhere, such as a tap's options, against the limits of that setting. */
gt_status settings_check_number(const char *key, const char *label, uint64_t number);

#endif
