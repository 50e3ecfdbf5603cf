/* Gives numbers to the sites and roles that a program registers. The list only grows and has no
 * lock, so neither a fork nor the polling thread of a dying process can find it held. */
#include "source/lane/registry.h"

#include <gputap/device/layout.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/text.h"
#include "event/words.h"

struct entry {
    struct gt_site_options site;
    uint64_t hash;
    char texts[];
};

/* These are atomic. */
static struct entry *entries[REGISTRY_LAST - REGISTRY_FIRST + 1];
static bool has_idle_site;

static struct entry *entry_new(const struct gt_site_options *site)
{
    size_t name_bytes = strnlen(site->name, NAME_MAX_BYTES);
    size_t file_bytes = strnlen(text_or_empty(site->file), NAME_MAX_BYTES);
    struct entry *entry = calloc(1, sizeof *entry + name_bytes + file_bytes + 2);
    if (!entry)
        return NULL;

    entry->site = *site;
    entry->site.name = memcpy(entry->texts, site->name, name_bytes);
    entry->site.file =
        file_bytes ? memcpy(entry->texts + name_bytes + 1, site->file, file_bytes) : NULL;
    entry->hash = hash_bytes(entry->texts, name_bytes + file_bytes + 2);
    return entry;
}

static bool is_same(const struct entry *a, const struct entry *b)
{
    return a->hash == b->hash && a->site.line == b->site.line &&
           a->site.site_class == b->site.site_class && a->site.bytes == b->site.bytes &&
           a->site.flops == b->site.flops && !strcmp(a->site.name, b->site.name) &&
           !text_compare(a->site.file, b->site.file);
}

static gt_status add(const struct gt_site_options *site, uint32_t *number)
{
    struct entry *made = entry_new(site);
    if (!made)
        return FAIL_NO_MEMORY();
    if (site->site_class == GT_SITE_IDLE)
        __atomic_store_n(&has_idle_site, true, __ATOMIC_RELAXED);

    for (uint32_t index = 0; index < COUNT_OF(entries); index++) {
        /* The exchange pairs with this acquire, and with that in registry_find. */
        struct entry *found = __atomic_load_n(&entries[index], __ATOMIC_ACQUIRE);
        if (!found && __atomic_compare_exchange_n(&entries[index], &found, made, false,
                                                  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            *number = REGISTRY_LAST - index;
            return GT_OK;
        }
        if (is_same(found, made)) {
            free(made);
            *number = REGISTRY_LAST - index;
            return GT_OK;
        }
    }

    free(made);
    return FAIL(GT_ERROR_NO_MEMORY,
                "cannot register \"%.60s\": the process has %zu sites and roles", site->name,
                COUNT_OF(entries));
}

gt_status gt_register_site(const struct gt_site_options *options, uint32_t *number)
{
    if (!number)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the pointer for the number is NULL");
    *number = GT_SITE_OVERFLOW;

    struct gt_site_options site;
    gt_status status = options_copy(&site, sizeof site, options, "gt_site_options");
    if (status != GT_OK)
        return status;
    if (!site.name || !*site.name)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "a site or a role needs a name");
    if ((unsigned)site.site_class >= SITE_CLASSES)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_site_options.site_class is %d: expected a gt_site_class",
                    (int)site.site_class);
    return add(&site, number);
}

gt_status gt_register_role(const char *name, uint32_t *number)
{
    return gt_register_site(
        &(struct gt_site_options){.size = sizeof(struct gt_site_options), .name = name}, number);
}

const struct gt_site_options *registry_find(uint32_t number)
{
    uint32_t index = REGISTRY_LAST - number;
    const struct entry *entry =
        index < COUNT_OF(entries) ? __atomic_load_n(&entries[index], __ATOMIC_ACQUIRE) : NULL;
    return entry ? &entry->site : NULL;
}

bool registry_has_idle_site(void)
{
    return __atomic_load_n(&has_idle_site, __ATOMIC_RELAXED);
}
