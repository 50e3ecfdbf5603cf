/* The sites and roles that the program has registered, whose numbers hold on all its taps. */
#ifndef SOURCE_LANE_REGISTRY_H
#define SOURCE_LANE_REGISTRY_H

#include <gputap/gputap.h>

/* Numbers are given from the last downward, away from those that a tap's own table names. */
enum { REGISTRY_FIRST = 2048, REGISTRY_LAST = 10239 };

/* Returns NULL for a number that has not been given. An entry lasts as long as the process. */
const struct gt_site_options *registry_find(uint32_t number);

bool registry_has_idle_site(void);

#endif
