/* Loads the settings from defaults, a struct, a JSON file and the environment. The last wins. */
#ifndef RUNTIME_SETTINGS_H
#define RUNTIME_SETTINGS_H

#include <gputap/gputap.h>

#include "analysis/thresholds.h"
#include "base/status.h"
#include "base/table.h"

/* Unlike in a caller's gt_config, a 0 in `values` does not stand for the default, and the rank is
 * stored as it is, without GT_INDEX's offset. */
struct settings {
    struct gt_config values;
    struct thresholds thresholds;
    unsigned sources;      /* a bit mask, as runtime/sources.h describes */
    struct vector strings; /* char *: owns the strings that `values` points to */
};

gt_status settings_load(struct settings *settings, const struct gt_config *config);
void settings_free(struct settings *settings);

/* Writes the settings as "enable=on sample_rate=1 ...", to be stored in the trace. */
void settings_describe(const struct settings *settings, char *out, size_t out_size);

/* Checks a number from elsewhere, such as a tap's options, against the limits of the setting `key`.
 * An error message calls the number `label`. */
gt_status settings_check_number(const char *key, const char *label, uint64_t number);

#endif
