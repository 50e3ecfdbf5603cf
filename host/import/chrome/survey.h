/* Reads a Chrome trace ahead of its reader, for what a later entry says about an earlier one. */
#ifndef IMPORT_CHROME_SURVEY_H
#define IMPORT_CHROME_SURVEY_H

#include "import/chrome/labels.h"
#include "import/xla/xla.h"

struct surveyed_process {
    uint64_t key; /* from chrome_process_key */
    struct rank_label label;
    unsigned kinds; /* enum entry_kind, of all its entries */
    bool launches;
    bool is_front_end; /* it gives no GPU any work, although another process does */
};

/* All zeros is a survey that knows nothing. */
struct chrome_survey {
    bool was_tried;
    struct table processes;
};

/* Also gives `xla` every name in the file. It learns nothing from a pipe, and leaves the file's
 * faults for the reader to report. */
void chrome_survey_make(struct chrome_survey *survey, const char *path, struct xla_names *xla);
void chrome_survey_free(struct chrome_survey *survey);

/* For a process that it has not seen, the result is all zeros. */
const struct surveyed_process *chrome_survey_find(const struct chrome_survey *survey, uint64_t key);

#endif
