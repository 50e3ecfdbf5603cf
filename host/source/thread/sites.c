/* Keeps the process's table of host sites, and applies the filter on levels and categories. */
#include "source/thread/sites.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "event/words.h"

enum { MAX_SITES = 1 << 16 };

gt_level host_min_level = GT_LEVEL_INFO;
uint64_t host_epoch = 1;
pthread_mutex_t host_sites_lock = PTHREAD_MUTEX_INITIALIZER;

static struct table names;
static struct table sites;
static char *filter;

/* The filter "a,b" passes only those categories, and "-a,-b" passes all others. */
static bool category_passes(const char *category)
{
    static const char separators[] = ", ";
    bool only_listed = false;
    bool listed = false;

    for (const char *word = filter ? filter : ""; *(word += strspn(word, separators));) {
        bool negated = *word == '-';
        word += negated;
        size_t length = strcspn(word, separators);
        bool matches = category && strlen(category) == length && !memcmp(word, category, length);
        if (matches && negated)
            return false;

        only_listed |= !negated;
        listed |= matches;
        word += length;
    }
    return listed || !only_listed;
}

static struct host_site *register_site(struct site key)
{
    if (table_count(&names) >= MAX_SITES || table_count(&sites) >= MAX_SITES) {
        uint32_t known = table_find(&names, key.name, strlen(key.name));
        if (known == NONE) {
            LOG_WARNING_ONCE(
                "more than %d names of host spans: new ones are counted as \"(other)\"", MAX_SITES);
            key = (struct site){.name = "(other)",
                                .kind = key.kind,
                                .origin = key.origin,
                                .activity = key.activity,
                                .level = key.level};
        }
    }

    key.name = text_intern(&names, key.name);
    key.group = text_intern(&names, key.group);
    key.type = text_intern(&names, key.type);

    struct host_site *site = table_put(&sites, &key, struct host_site);
    if (site)
        __atomic_store_n(&site->category_on, category_passes(key.group), __ATOMIC_RELAXED);
    return site;
}

static bool is_same(const struct site *a, const struct site *b)
{
    return a->kind == b->kind && a->origin == b->origin && a->level == b->level &&
           a->direction == b->direction && !text_compare(a->name, b->name) &&
           !text_compare(a->group, b->group) && !text_compare(a->type, b->type);
}

/* The cache is searched by content, not by pointer: a buffer may be reused for another name. */
struct host_site *host_sites_find(struct host_site_cache *cache, const struct site *site)
{
    uint64_t hash = hash_bytes(site->name, strlen(site->name)) + site->kind +
                    (uint64_t)EVENT_KINDS * site->direction;
    struct host_site **slot = &cache->slots[hash % HOST_SITE_CACHE_SLOTS];

    if (UNLIKELY(!*slot || !is_same(&(*slot)->site, site))) {
        pthread_mutex_lock(&host_sites_lock);
        *slot = register_site(*site);
        pthread_mutex_unlock(&host_sites_lock);
    }
    return *slot && __atomic_load_n(&(*slot)->category_on, __ATOMIC_RELAXED) ? *slot : NULL;
}

gt_status gt_set_level(gt_level level)
{
    if ((unsigned)level >= LEVELS)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "level is %d: expected a gt_level", (int)level);

    __atomic_store_n(&host_min_level, level ? level : GT_LEVEL_INFO, __ATOMIC_RELAXED);
    host_next_epoch();
    return GT_OK;
}

gt_status gt_set_categories(const char *categories)
{
    char *copy = categories ? strdup(categories) : NULL;
    if (categories && !copy)
        return FAIL_NO_MEMORY();

    pthread_mutex_lock(&host_sites_lock);
    free(filter);
    filter = copy;
    for (uint32_t number = 0; number < table_count(&sites); number++) {
        struct host_site *site = table_row(&sites, number);
        __atomic_store_n(&site->category_on, category_passes(site->site.group), __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&host_sites_lock);
    host_next_epoch();
    return GT_OK;
}
