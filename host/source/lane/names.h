/* Turns the small numbers and kernel names in a tap's records into catalog entries. */
#ifndef SOURCE_LANE_NAMES_H
#define SOURCE_LANE_NAMES_H

#include <gputap/device/layout.h>
#include <gputap/gputap.h>

#include "event/catalog.h"
#include "source/crew.h"

enum { LANE_SITES = GT_SITE_OVERFLOW + 1, LANE_MAX_KERNELS = 1024 };

/* What pairs the begins and ends of a site that a kernel names. */
struct pairing {
    const char *name; /* NULL for a numbered site */
    uint32_t bit;     /* stands for the site in a gap's mask */
    bool is_known;
};

/* Allocated zeroed, so only the pages of sites in use are ever touched. */
struct kernel_sites {
    struct kernel_key {
        const char *name;
        uint64_t list; /* the hash of its list of named sites, or 0 */
    } key;
    struct pairing pairings[LANE_SITES - GT_FIRST_LOOKED_UP];
    uint32_t numbers[EVENT_KINDS][LANE_SITES]; /* the catalog's number + 1 */
};

struct lane_names {
    struct catalog *catalog;
    const struct gt_control_block *control;
    struct crew *crew;   /* or NULL; gives exclusive access to the catalog */
    struct vector sites; /* struct named_site */
    struct vector roles; /* const char * */
    struct table kernels;
    struct kernel_sites *unnamed;
    struct kernel_sites *by_slot[GT_NAME_SLOTS]; /* NULL for a name not yet read */
    bool has_idle_site;
};

gt_status lane_names_init(struct lane_names *names, struct catalog *catalog, struct crew *crew,
                          const struct gt_control_block *control,
                          const struct gt_tap_options *options);
void lane_names_free(struct lane_names *names);

/* Returns the kernel whose name is in that slot, or the unnamed one past LANE_MAX_KERNELS. */
struct kernel_sites *lane_names_kernel(struct lane_names *names, uint32_t slot);

/* `role` is 1-based as in records, and 0 gives NULL. It needs exclusive access to the catalog. */
const char *lane_names_role(struct lane_names *names, const struct kernel_sites *kernel,
                            uint32_t role);

/* Whether any site that a lane may write is of the class idle. */
bool lane_names_have_idle_site(const struct lane_names *names);

/* Returns the number that stands for the site in a gap's mask. */
uint32_t lane_names_gap_site(struct lane_names *names, struct kernel_sites *kernel, uint32_t site);

/* Whether an end at one site belongs to a begin at the other. */
bool lane_names_pair(struct lane_names *names, struct kernel_sites *kernel, uint32_t begin,
                     uint32_t end);

/* As lane_names_pair, but false unless it has been asked about both sites before. */
static inline bool lane_names_known_to_pair(const struct kernel_sites *kernel, uint32_t begin,
                                            uint32_t end)
{
    if (MIN(begin, end) < GT_FIRST_LOOKED_UP)
        return false;
    const char *name = kernel->pairings[begin - GT_FIRST_LOOKED_UP].name;
    return name && name == kernel->pairings[end - GT_FIRST_LOOKED_UP].name;
}

uint32_t lane_names_add_site(struct lane_names *names, struct kernel_sites *kernel,
                             enum event_kind kind, uint32_t site);

static inline uint32_t lane_names_site(struct lane_names *names, struct kernel_sites *kernel,
                                       enum event_kind kind, uint32_t site)
{
    uint32_t known = kernel->numbers[kind][site];
    return LIKELY(known) ? known - 1 : lane_names_add_site(names, kernel, kind, site);
}

#endif
