/* Finds the row of the comparison that a site belongs to, under a name that all runs share. */
#include <string.h>

#include "analysis/diff/runs.h"
#include "analysis/timeline/timeline.h"
#include "event/words.h"

/* Removes from a name the step's number or the object's address, which differ between runs. */
static const char *stable_name(struct diff_runs *runs, const struct site *site)
{
    static const char address[] = " at 0x";
    const char *name = site->name;
    int64_t number;
    if (site->origin != ORIGIN_DEVICE &&
        (is_step(name, runs->step_name, &number) || is_step(name, "ProfilerStep", &number))) {
        size_t size = strlen(name);
        while (number >= 0 && size > 1 && strchr("0123456789 #_-:", name[size - 1]))
            size--;
        return text_intern_sized(&runs->names, name, size);
    }

    struct buffer text = {0};
    for (const char *at; (at = strstr(name, address));) {
        buffer_append(&text, name, (size_t)(at - name));
        name = at + strlen(address);
        name += strspn(name, "0123456789abcdef");
    }
    buffer_append(&text, name, strlen(name));
    buffer_terminate(&text);

    const char *stable = text.failed ? NULL : text_intern(&runs->names, buffer_text(&text));
    buffer_free(&text);
    return stable;
}

struct diff_row *diff_row_of(struct diff_runs *runs, struct diff_key key)
{
    struct diff_row *row =
        key.name ? table_row(&runs->rows, table_intern(&runs->rows, &key, sizeof key, sizeof *row))
                 : NULL;
    runs->failed |= !row;
    return row;
}

/* Whether a site's time is waiting. A host call that copies counts, since it may first wait for the
 * stream, and the copy itself has a row of its own. */
static bool waits(const struct site *site)
{
    return site->site_class != GT_SITE_WORK ||
           !text_compare(site->type, operation_words[GT_OPERATION_SYNCHRONIZATION]) ||
           (site->origin == ORIGIN_HOST && strstr(site->name, "Memcpy") &&
            !text_compare(site->type, operation_words[GT_OPERATION_MEMORY_TRANSFER]));
}

struct diff_row *diff_row_of_site(struct diff_runs *runs, uint32_t number)
{
    struct diff_row **known = vector_reach(&runs->by_site, struct diff_row *, number);
    runs->failed |= !known;
    if (!known || *known)
        return known ? *known : NULL;

    static const enum diff_kind kinds[ORIGINS] = {
        [ORIGIN_DEVICE] = DIFF_DEVICE, [ORIGIN_HOST] = DIFF_HOST, [ORIGIN_GPU] = DIFF_KERNEL};
    const struct site *site = catalog_site(runs->catalog, number);
    if (site->kind != EVENT_SPAN || site_is_gap(site))
        return NULL;

    const char *kernel = site->origin == ORIGIN_DEVICE ? site->group : NULL;
    *known = diff_row_of(runs, (struct diff_key){.name = stable_name(runs, site),
                                                 .group = text_intern(&runs->names, kernel),
                                                 .kind = kinds[site->origin]});
    if (*known) {
        (*known)->waits |= waits(site);
        (*known)->is_step |=
            site->origin == ORIGIN_HOST && is_step(site->name, runs->step_name, &(int64_t){0});
    }
    return *known;
}
