/* Gives the sites, roles and kernels in a tap's records their names and catalog entries. */
#include "source/lane/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/status.h"
#include "source/lane/registry.h"

struct named_site {
    const char *name;
    gt_site_class site_class;
};

gt_status lane_names_init(struct lane_names *names, struct catalog *catalog, struct crew *crew,
                          const struct gt_tap_options *options)
{
    *names = (struct lane_names){
        .catalog = catalog, .crew = crew, .unnamed = calloc(1, sizeof *names->unnamed)};
    if (!names->unnamed)
        return FAIL_NO_MEMORY();

    for (uint32_t i = 0; i < options->site_count; i++) {
        struct named_site *site = vector_push(&names->sites, struct named_site);
        if (!site)
            return FAIL_NO_MEMORY();
        const char *name = options->site_names ? options->site_names[i] : NULL;
        site->name = text_intern(&catalog->names, name);
        if (name && !site->name)
            return FAIL_NO_MEMORY();
        site->site_class = options->site_classes ? options->site_classes[i] : GT_SITE_WORK;
        names->has_idle_site |= site->site_class == GT_SITE_IDLE;
    }

    for (uint32_t i = 0; i < options->role_count; i++) {
        const char **role = vector_push(&names->roles, const char *);
        if (!role)
            return FAIL_NO_MEMORY();
        *role = text_intern(&catalog->names, options->role_names[i]);
        if (options->role_names[i] && !*role)
            return FAIL_NO_MEMORY();
    }
    return GT_OK;
}

void lane_names_free(struct lane_names *names)
{
    vector_free(&names->sites);
    vector_free(&names->roles);
    table_free(&names->kernels);
    free(names->unnamed);
}

static struct kernel_sites *add_kernel(struct lane_names *names, const char *name)
{
    if (!*name)
        return names->unnamed;

    const char *key = text_intern(&names->catalog->names, name);
    uint32_t number = table_intern_within(&names->kernels, (const void *)&key, sizeof key,
                                          sizeof *names->unnamed, LANE_MAX_KERNELS);
    return number == NONE ? names->unnamed : table_row(&names->kernels, number);
}

/* The writer's release store ensures that the name arrives before any claim that uses it. */
struct kernel_sites *lane_names_kernel(struct lane_names *names,
                                       const struct gt_control_block *control, uint32_t slot)
{
    if (names->by_slot[slot])
        return names->by_slot[slot];

    char name[GT_NAME_BYTES + 1] = "";
    for (size_t at = 0; at < GT_NAME_BYTES; at++)
        name[at] = (char)__atomic_load_n(&control->names[slot][at], __ATOMIC_RELAXED);

    crew_begin_exclusive(names->crew);
    struct kernel_sites *kernel = names->by_slot[slot] = add_kernel(names, name);
    crew_end_exclusive(names->crew);
    return kernel;
}

static const char *numbered(struct lane_names *names, const char *word, uint32_t number)
{
    char text[48];
    snprintf(text, sizeof text, "%s %" PRIu32 "%s", word, number,
             number == GT_SITE_OVERFLOW ? " or above" : "");
    return text_intern(&names->catalog->names, text);
}

const char *lane_names_role(struct lane_names *names, uint32_t role)
{
    if (role == 0)
        return NULL;

    const char **name = vector_get(&names->roles, const char *, role - 1);
    if (name && *name)
        return *name;

    const struct gt_site_options *registered = registry_find(role - 1);
    return registered ? registered->name : numbered(names, "role", role - 1);
}

/* A name in the tap's own table comes before a registered one. */
static void describe(struct lane_names *names, uint32_t site, struct site *entry)
{
    const struct named_site *named = vector_get(&names->sites, struct named_site, site);
    const struct gt_site_options *registered = named && named->name ? NULL : registry_find(site);
    if (!registered) {
        entry->name = named && named->name ? named->name : numbered(names, "site", site);
        entry->site_class = (uint8_t)(named ? named->site_class : GT_SITE_WORK);
        return;
    }

    entry->name = registered->name;
    entry->site_class = (uint8_t)registered->site_class;
    entry->file = registered->file;
    entry->line = registered->line;
    if (entry->kind == EVENT_SPAN) {
        entry->bytes = registered->bytes;
        entry->flops = registered->flops;
    }
}

uint32_t lane_names_add_site(struct lane_names *names, struct kernel_sites *kernel,
                             enum event_kind kind, uint32_t site)
{
    crew_begin_exclusive(names->crew);
    struct site entry = {
        .name = "claim", .group = kernel->name, .kind = (uint8_t)kind, .origin = ORIGIN_DEVICE};
    if (kind != EVENT_CLAIM)
        describe(names, site, &entry);

    uint32_t number = catalog_add_site(names->catalog, entry);
    kernel->numbers[kind][site] = number + 1;
    crew_end_exclusive(names->crew);
    return number;
}
