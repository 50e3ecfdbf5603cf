/* Reads the descriptions that kernels send of their named sites and roles. */
#ifndef SOURCE_LANE_DESCRIPTIONS_H
#define SOURCE_LANE_DESCRIPTIONS_H

#include <gputap/device/layout.h>

#include "event/catalog.h"

struct description {
    const char *name;
    const char *file;
    uint32_t line;
    gt_site_class site_class;
    uint64_t bytes;
    uint64_t flops;
    uint32_t pairing;
};

/* Reads what a number stands for in a kernel with that list, and interns its texts in `names`.
 * Returns false if no kernel has described it. */
bool description_read(const struct gt_control_block *control, uint64_t list, uint32_t number,
                      struct table *names, struct description *description);

/* Whether a site of the class idle is in one of the slots. */
bool descriptions_have_idle_site(const struct gt_control_block *control);

#endif
