/* Keeps the process's table of host sites, and applies the filter on levels and categories. */
#include "source/thread/sites.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "event/words.h"

enum { MAX_SITES = 1 << 16, MAX_NAMES = 1 << 16, MAX_TEXT_BYTES = 64 << 20 };

/* The name or category of the spans whose own is past a limit. */
static const char OTHER[] = "(other)";

gt_level host_min_level = GT_LEVEL_INFO;
uint64_t host_epoch = 1;
pthread_mutex_t host_sites_lock = PTHREAD_MUTEX_INITIALIZER;

static struct table names;
static struct table labels; /* categories and types */
static size_t text_bytes;   /* in both */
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

/* Returns the pool's copy of the text, or OTHER if it has none and may not take one. */
static const char *keep_text(struct table *pool, const char *text, bool may_add)
{
    if (!text)
        return NULL;

    size_t size = strnlen(text, NAME_MAX_BYTES);
    const char *kept = table_row(pool, table_find(pool, text, size));
    if (kept || !may_add || text_bytes >= MAX_TEXT_BYTES)
        return kept ? kept : OTHER;

    uint32_t before = table_count(pool);
    kept = text_intern_sized(pool, text, size);
    text_bytes += table_count(pool) > before ? size : 0;
    return kept;
}

static const char *built_in_type(const char *type)
{
    for (size_t i = 0; type && i < OPERATION_TYPES; i++)
        if (!text_compare(type, operation_words[i]))
            return operation_words[i];
    return NULL;
}

static const char *keep_type(const char *type, bool may_add)
{
    return built_in_type(type) ? built_in_type(type) : keep_text(&labels, type, may_add);
}

/* The spans of a site that stands for many categories are filtered one by one, by their own. */
static void apply_filter(struct host_site *site)
{
    const char *category = site->site.group;
    __atomic_store_n(&site->category_on, category == OTHER || category_passes(category),
                     __ATOMIC_RELAXED);
}

/* Once there are MAX_SITES, a name gets no more sites for further categories or types. So a
 * program that puts an id in each category still has its spans counted under their names. */
static struct host_site *register_site(struct site wanted)
{
    bool has_room = table_count(&sites) < MAX_SITES;
    struct site key = wanted;
    key.name = keep_text(&names, wanted.name, table_count(&names) < MAX_NAMES);
    key.group = keep_text(&labels, wanted.group, has_room);
    key.type = keep_type(wanted.type, has_room);
    if (!has_room && !table_get(&sites, &key)) {
        key.group = key.group ? OTHER : NULL;
        key.type = key.type && !built_in_type(key.type) ? OTHER : key.type;
    }

    if (key.name == OTHER || key.group == OTHER || key.type == OTHER)
        LOG_WARNING_ONCE("host spans have too many different names and categories: new ones are "
                         "counted as \"%s\"",
                         OTHER);
    if (key.group == OTHER && !category_passes(wanted.group))
        return NULL;

    struct host_site *site = table_put(&sites, &key, struct host_site);
    if (site)
        apply_filter(site);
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
    table_each (&sites, struct host_site, site)
        apply_filter(site);
    pthread_mutex_unlock(&host_sites_lock);
    host_next_epoch();
    return GT_OK;
}
