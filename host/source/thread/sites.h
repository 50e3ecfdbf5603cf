/* The sites of host spans, and each thread's cache of them. Sites last as long as the process, so a
 * gt_span that outlives gt_shutdown is harmless. */
#ifndef SOURCE_THREAD_SITES_H
#define SOURCE_THREAD_SITES_H

#include <pthread.h>
#include <string.h>

#include "event/catalog.h"

struct host_site {
    struct site site;
    bool category_on; /* atomic */

    /* Only the polling thread uses these: the site's numbers in the catalog of that session. */
    uint64_t session;
    uint32_t numbers[2]; /* one for the site itself, and one for log events inside its spans */
};

/* Returns the site's `numbers`, each of which is NONE until it is set in this session. */
static inline uint32_t *host_site_numbers(struct host_site *site, uint64_t session)
{
    if (site->session != session) {
        site->session = session;
        site->numbers[0] = site->numbers[1] = NONE;
    }
    return site->numbers;
}

enum { HOST_SITE_CACHE_SLOTS = 256, RECENT_SITE_BITS = 8 };

/* Counts changes to the state, the level and the categories. Atomic, and never 0. */
extern uint64_t host_epoch INTERNAL;

/* Call this after such a change. The release pairs with the acquire in begin_and_remember. */
static inline void host_next_epoch(void)
{
    __atomic_fetch_add(&host_epoch, 1, __ATOMIC_RELEASE);
}

/* Caches the site of the name at one address, so that GT_HOST_BEGIN need not hash the text. */
struct recent_site {
    uint64_t epoch; /* the entry is valid only in this epoch */
    struct host_site *site;
    const char *name; /* the site's own copy of the name */
    uint32_t name_size;
    gt_operation_type type;
};

struct host_site_cache {
    struct host_site *slots[HOST_SITE_CACHE_SLOTS];
    struct recent_site recent[1 << RECENT_SITE_BITS];
};

/* Hashes an address to a number of `bits` bits. */
static inline uint32_t hash_address(uintptr_t address, unsigned bits)
{
    return (uint32_t)address * UINT32_C(0x9e3779b1) >> (32 - bits);
}

static inline struct recent_site *recent_site_for(struct host_site_cache *cache, const char *name)
{
    return &cache->recent[hash_address((uintptr_t)name, RECENT_SITE_BITS)];
}

/* Compares two strings of `size` bytes, the final zero included, without calling a function. */
static inline bool host_names_match(const char *a, const char *b, size_t size)
{
    if (UNLIKELY(size < 4))
        return a[0] == b[0] && a[size / 2] == b[size / 2];
    if (UNLIKELY(size < 8))
        return !memcmp(a, b, 4) && !memcmp(a + size - 4, b + size - 4, 4);

    for (; UNLIKELY(size > 16); size -= 8, a += 8, b += 8)
        if (memcmp(a, b, 8) != 0)
            return false;
    return !memcmp(a, b, 8) && !memcmp(a + size - 8, b + size - 8, 8);
}

/* The text is compared, since a buffer may be reused for another name. */
static inline bool recent_site_matches(const struct recent_site *recent, const char *name,
                                       size_t name_size, gt_operation_type type)
{
    return LIKELY(recent->epoch == __atomic_load_n(&host_epoch, __ATOMIC_RELAXED)) &&
           LIKELY(recent->name_size == name_size) && LIKELY(recent->type == type) &&
           LIKELY(host_names_match(name, recent->name, name_size));
}

/* Finds or adds the site, copying its strings. Its type should come from operation_words if it can.
 * Returns NULL if the site's category is filtered out. */
struct host_site *host_sites_find(struct host_site_cache *cache, const struct site *site);

/* Levels below this are not traced. Atomic. */
extern gt_level host_min_level INTERNAL;

/* Guards the table of sites and the threads' names. It is held across a fork. */
extern pthread_mutex_t host_sites_lock INTERNAL;

#endif
