/* The configuration, from defaults, a struct, a JSON file and the environment, in that order. */
#ifndef RUNTIME_SETTINGS_H
#define RUNTIME_SETTINGS_H

#include <gputap/gputap.h>

#include "analysis/thresholds.h"
#include "base/status.h"
#include "base/table.h"

/* In `values`, numbers stand for themselves: a rate of 0 is 0, and the rank is no GT_INDEX. */
struct settings {
    struct gt_config values;
    struct thresholds thresholds;
    unsigned sources;      /* as runtime/sources.h describes */
    struct vector strings; /* char *, which `values` points to */
};

gt_status settings_load(struct settings *settings, const struct gt_config *config);
void settings_free(struct settings *settings);

/* "enable=on sample_rate=1 ...", for the trace. */
void settings_describe(const struct settings *settings, char *out, size_t out_size);

/* Checks a number from elsewhere, such as a tap's options, as the setting of that key would be. */
gt_status settings_check_number(const char *key, const char *label, uint64_t number);

#endif
