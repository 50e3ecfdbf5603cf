/* Keeps NVTX's domains, categories and registered strings, one copy of each. None is ever freed,
 * since a program may use a handle after destroying its domain. */
#include <pthread.h>
#include <string.h>

#include "base/status.h"
#include "base/text.h"
#include "source/nvtx/nvtx.h"

enum {
    MAX_DOMAINS = 1024,
    MAX_CATEGORIES = 1 << 16,
    MAX_TEXT_BYTES = 8 << 20,
    OVERHEAD_BYTES = 64
};

struct category {
    struct category_key {
        uint32_t domain;
        uint32_t number;
    } key;
    const char *name;
};

static const struct nvtx_domain other = {"(other)", MAX_DOMAINS + 1};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table texts;
static size_t text_bytes;
static struct table domains;
static struct table categories;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

void nvtx_names_start(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

const char *nvtx_keep_text(const char *text)
{
    text = text ? text : "(unnamed)";
    size_t length = strnlen(text, NAME_MAX_BYTES);

    take_lock();
    uint32_t before = table_count(&texts);
    const char *kept = text_bytes < MAX_TEXT_BYTES
                           ? text_intern_sized(&texts, text, length)
                           : table_row(&texts, table_find(&texts, text, length));
    text_bytes += table_count(&texts) > before ? length + OVERHEAD_BYTES : 0;
    release_lock();

    if (!kept)
        LOG_WARNING_ONCE(
            "too many NVTX strings are registered: new ones are counted as \"(other)\"");
    return kept ? kept : other.name;
}

const struct nvtx_domain *nvtx_domain_named(const char *name)
{
    name = nvtx_keep_text(name);
    const void *key = (const void *)&name;

    take_lock();
    uint32_t number =
        table_intern_within(&domains, key, sizeof name, sizeof(struct nvtx_domain), MAX_DOMAINS);
    struct nvtx_domain *domain = table_row(&domains, number);
    if (domain && !domain->number)
        domain->number = number + 1;
    release_lock();

    if (!domain)
        LOG_WARNING_ONCE("more than %d NVTX domains: new ones are counted as \"(other)\"",
                         MAX_DOMAINS);
    return domain ? domain : &other;
}

void nvtx_category_set_name(uint32_t domain, uint32_t category, const char *name)
{
    struct category_key key = {domain, category};
    name = nvtx_keep_text(name);

    take_lock();
    struct category *row = table_row(&categories, table_intern_within(&categories, &key, sizeof key,
                                                                      sizeof *row, MAX_CATEGORIES));
    if (row)
        row->name = name;
    release_lock();
}

const char *nvtx_category_name(uint32_t domain, uint32_t category)
{
    struct category_key key = {domain, category};

    take_lock();
    const struct category *row = table_get(&categories, &key);
    const char *name = row ? row->name : NULL;
    release_lock();
    return name;
}
