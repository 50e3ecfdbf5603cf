/* The sites of host spans, and the filter on their levels and categories.
 *
 * Sites last as long as the process, so a gt_span that outlives gt_shutdown is harmless. */
#ifndef SOURCE_HOST_SITES_H
#define SOURCE_HOST_SITES_H

#include "event/catalog.h"

struct host_site {
    struct site site;
    bool category_on; /* atomic */

    /* The polling thread's: the site's number in the catalog of that session. */
    uint64_t session;
    uint32_t numbers[2]; /* as itself, and as a log event inside it */
};

enum { HOST_SITE_CACHE_SLOTS = 256 };

struct host_site_cache {
    struct host_site *slots[HOST_SITE_CACHE_SLOTS];
};

/* `site` holds the caller's own strings, and a type from operation_words where there is one.
 * Returns NULL if the site's category is filtered out. */
struct host_site *host_sites_find(struct host_site_cache *cache, const struct site *site);

/* Levels below this are not traced. Atomic. */
extern gt_level host_least_level;

/* Around a fork. */
void host_sites_lock(void);
void host_sites_unlock(void);

#endif
