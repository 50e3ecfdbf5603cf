/* Gives the sites, roles and kernels in a tap's records their names and catalog entries. */
#include "source/lane/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/status.h"
#include "source/lane/descriptions.h"
#include "source/lane/registry.h"

struct named_site {
    const char *name;
    gt_site_class site_class;
};

gt_status lane_names_init(struct lane_names *names, struct catalog *catalog, struct crew *crew,
                          const struct gt_control_block *control,
                          const struct gt_tap_options *options)
{
    *names = (struct lane_names){.catalog = catalog,
                                 .control = control,
                                 .crew = crew,
                                 .unnamed = calloc(1, sizeof *names->unnamed)};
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

static struct kernel_sites *add_kernel(struct lane_names *names, const char *name, uint64_t list)
{
    if (!*name && !list)
        return names->unnamed;

    struct kernel_key key = {*name ? text_intern(&names->catalog->names, name) : NULL, list};
    uint32_t number = table_intern_within(&names->kernels, &key, sizeof key, sizeof *names->unnamed,
                                          LANE_MAX_KERNELS);
    return number == NONE ? names->unnamed : table_row(&names->kernels, number);
}

/* The writer's release store ensures that the name arrives before any claim that uses it. */
struct kernel_sites *lane_names_kernel(struct lane_names *names, uint32_t slot)
{
    if (names->by_slot[slot])
        return names->by_slot[slot];

    char name[GT_NAME_BYTES + 1] = "";
    for (size_t at = 0; at < GT_NAME_BYTES; at++)
        name[at] = (char)__atomic_load_n(&names->control->names[slot][at], __ATOMIC_RELAXED);
    uint64_t list = __atomic_load_n(&names->control->lists[slot], __ATOMIC_RELAXED);

    crew_begin_exclusive(names->crew);
    struct kernel_sites *kernel = names->by_slot[slot] = add_kernel(names, name, list);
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

/* `own` is the number's name in the tap's table, or NULL. That comes before a registered name. If a
 * kernel has named the number too, there is no telling which was meant, so it gets neither. */
static struct description describe(struct lane_names *names, const struct kernel_sites *kernel,
                                   uint32_t number, const char *own)
{
    struct description sent;
    if (description_read(names->control, kernel->key.list, number, &names->catalog->names, &sent)) {
        if (!own)
            return sent;
        LOG_WARNING_ONCE("some sites have lost their names: beside sites that are named in a "
                         "kernel, a tap's own numbers must be below %u",
                         GT_FIRST_LOOKED_UP);
        return (struct description){0};
    }

    if (!own && kernel->key.list && number >= GT_FIRST_LISTED)
        LOG_WARNING_ONCE("some sites have lost their names: a tap has room for about 3,500");

    const struct gt_site_options *site = own ? NULL : registry_find(number);
    return site ? (struct description){.name = site->name,
                                       .file = site->file,
                                       .line = site->line,
                                       .site_class = site->site_class,
                                       .bytes = site->bytes,
                                       .flops = site->flops}
                : (struct description){.name = own};
}

const char *lane_names_role(struct lane_names *names, const struct kernel_sites *kernel,
                            uint32_t role)
{
    if (role == 0)
        return NULL;

    const char **own = vector_get(&names->roles, const char *, role - 1);
    const char *name = describe(names, kernel, role - 1, own ? *own : NULL).name;
    return name ? name : numbered(names, "role", role - 1);
}

bool lane_names_have_idle_site(const struct lane_names *names)
{
    return names->has_idle_site || registry_has_idle_site() ||
           descriptions_have_idle_site(names->control);
}

static struct pairing pairing_of(struct lane_names *names, struct kernel_sites *kernel,
                                 uint32_t site)
{
    if (site < GT_FIRST_LOOKED_UP)
        return (struct pairing){.bit = site};

    struct pairing *pairing = &kernel->pairings[site - GT_FIRST_LOOKED_UP];
    if (!pairing->is_known) {
        crew_begin_exclusive(names->crew);
        struct description sent;
        *pairing =
            description_read(names->control, kernel->key.list, site, &names->catalog->names, &sent)
                ? (struct pairing){sent.name, sent.pairing, true}
                : (struct pairing){NULL, site, true};
        crew_end_exclusive(names->crew);
    }
    return *pairing;
}

uint32_t lane_names_gap_site(struct lane_names *names, struct kernel_sites *kernel, uint32_t site)
{
    return pairing_of(names, kernel, site).bit;
}

bool lane_names_pair(struct lane_names *names, struct kernel_sites *kernel, uint32_t begin,
                     uint32_t end)
{
    if (begin == end)
        return true;

    const char *name = pairing_of(names, kernel, begin).name;
    return name && name == pairing_of(names, kernel, end).name;
}

static void describe_site(struct lane_names *names, const struct kernel_sites *kernel,
                          uint32_t site, struct site *entry)
{
    const struct named_site *own = vector_get(&names->sites, struct named_site, site);
    struct description found = describe(names, kernel, site, own ? own->name : NULL);
    bool is_own = own && (own->name || !found.name);

    entry->name = found.name ? found.name : numbered(names, "site", site);
    entry->site_class = (uint8_t)(is_own ? own->site_class : found.site_class);
    entry->file = found.file;
    entry->line = found.line;
    if (entry->kind == EVENT_SPAN) {
        entry->bytes = found.bytes;
        entry->flops = found.flops;
    }
}

uint32_t lane_names_add_site(struct lane_names *names, struct kernel_sites *kernel,
                             enum event_kind kind, uint32_t site)
{
    crew_begin_exclusive(names->crew);
    struct site entry = {
        .name = "claim", .group = kernel->key.name, .kind = (uint8_t)kind, .origin = ORIGIN_DEVICE};
    if (kind != EVENT_CLAIM)
        describe_site(names, kernel, site, &entry);

    uint32_t number = catalog_add_site(names->catalog, entry);
    kernel->numbers[kind][site] = number + 1;
    crew_end_exclusive(names->crew);
    return number;
}
