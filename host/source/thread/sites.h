/* The sites of host spans, and the filter on their levels and categories.
 *
 * Sites last as long as the process, so a gt_span that outlives gt_shutdown is harmless. */
#ifndef SOURCE_THREAD_SITES_H
#define SOURCE_THREAD_SITES_H

#include <pthread.h>
#include <string.h>

#include "event/catalog.h"

struct host_site {
    struct site site;
    bool category_on; /* atomic */

    /* The polling thread's: the site's number in the catalog of that session. */
    uint64_t session;
    uint32_t numbers[2]; /* as itself, and as a log event inside it */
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

enum { HOST_SITE_CACHE_SLOTS = 256, HOST_GUESS_BITS = 8 };

/* Counts changes to the state, the level and the categories. Atomic, and never 0. */
extern uint64_t host_epoch INTERNAL;

/* Call it after the change. The release pairs with the acquire that precedes making a guess. */
static inline void host_next_epoch(void)
{
    __atomic_fetch_add(&host_epoch, 1, __ATOMIC_RELEASE);
}

/* The site that the name at some address last had, in GT_HOST_BEGIN or GT_HOST_BEGIN_AS. */
struct host_guess {
    uint64_t epoch; /* in which it was being traced */
    struct host_site *site;
    const char *name; /* the site's */
    uint32_t name_size;
    gt_operation_type type;
};

struct host_site_cache {
    struct host_site *slots[HOST_SITE_CACHE_SLOTS];
    struct host_guess guesses[1 << HOST_GUESS_BITS];
};

/* A number of so many bits, which differs for most addresses. */
static inline uint32_t host_spread(uintptr_t address, unsigned bits)
{
    return (uint32_t)address * UINT32_C(0x9e3779b1) >> (32 - bits);
}

static inline struct host_guess *host_guess_for(struct host_site_cache *cache, const char *name)
{
    return &cache->guesses[host_spread((uintptr_t)name, HOST_GUESS_BITS)];
}

/* Of two texts of this size, which counts the zero at the end. It compiles to no call. */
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
static inline bool host_guess_holds(const struct host_guess *guess, const char *name,
                                    size_t name_size, gt_operation_type type)
{
    return LIKELY(guess->epoch == __atomic_load_n(&host_epoch, __ATOMIC_RELAXED)) &&
           LIKELY(guess->name_size == name_size) && LIKELY(guess->type == type) &&
           LIKELY(host_names_match(name, guess->name, name_size));
}

/* `site` holds the caller's own strings, and a type from operation_words where there is one.
 * Returns NULL if the site's category is filtered out. */
struct host_site *host_sites_find(struct host_site_cache *cache, const struct site *site);

/* Levels below this are not traced. Atomic. */
extern gt_level host_least_level INTERNAL;

/* Guards the table of sites and the threads' names. It is held across a fork. */
extern pthread_mutex_t host_sites_lock INTERNAL;

#endif
