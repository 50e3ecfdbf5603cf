/* Turns the small numbers and kernel names in a tap's records into catalog entries. */
#ifndef SOURCE_LANE_NAMES_H
#define SOURCE_LANE_NAMES_H

#include <gputap/device/layout.h>
#include <gputap/gputap.h>

#include "event/catalog.h"
#include "source/crew.h"

enum { LANE_SITES = GT_SITE_OVERFLOW + 1, LANE_MAX_KERNELS = 1024 };

/* Allocated zeroed, so only the pages of sites in use are ever touched. */
struct kernel_sites {
    const char *name;
    uint32_t numbers[EVENT_KINDS][LANE_SITES]; /* the catalog's number + 1 */
};

struct lane_names {
    struct catalog *catalog;
    struct crew *crew;   /* or NULL; gives exclusive access to the catalog */
    struct vector sites; /* struct named_site */
    struct vector roles; /* const char * */
    struct table kernels;
    struct kernel_sites *unnamed;
    struct kernel_sites *by_slot[GT_NAME_SLOTS]; /* NULL for a name not yet read */
    bool has_idle_site;
};

gt_status lane_names_init(struct lane_names *names, struct catalog *catalog, struct crew *crew,
                          const struct gt_tap_options *options);
void lane_names_free(struct lane_names *names);

/* Returns the kernel whose name is in that slot, or the unnamed one past LANE_MAX_KERNELS. */
struct kernel_sites *lane_names_kernel(struct lane_names *names,
                                       const struct gt_control_block *control, uint32_t slot);

/* `role` is 1-based as in records, and 0 gives NULL. It needs exclusive access to the catalog. */
const char *lane_names_role(struct lane_names *names, uint32_t role);

uint32_t lane_names_add_site(struct lane_names *names, struct kernel_sites *kernel,
                             enum event_kind kind, uint32_t site);

static inline uint32_t lane_names_site(struct lane_names *names, struct kernel_sites *kernel,
                                       enum event_kind kind, uint32_t site)
{
    uint32_t known = kernel->numbers[kind][site];
    return LIKELY(known) ? known - 1 : lane_names_add_site(names, kernel, kind, site);
}

#endif
