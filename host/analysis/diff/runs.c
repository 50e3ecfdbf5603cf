/* Assigns each span and collective of a run to a row of the comparison. */
#include "analysis/diff/runs.h"

#include <string.h>

#include "analysis/timeline/intervals.h"
#include "event/words.h"

enum { MAX_UNSORTED = 1 << 20 };

/* A span of an imported trace. These arrive in any order, and blocks need them in time order. */
struct unsorted {
    struct diff_series *series;
    int64_t time_ns;
    int64_t duration_ns;
    uint32_t process;
};

static struct diff_runs *runs_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct diff_runs, sink);
}

/* Removes from a PyTorch name the step's number or object's address, which differ between runs. */
static const char *stable_name(struct diff_runs *runs, const char *name)
{
    static const char step[] = "ProfilerStep#";
    static const char address[] = " at 0x";
    if (!strncmp(name, step, strlen(step)))
        return text_intern(&runs->names, "ProfilerStep");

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

static struct diff_row *row_of(struct diff_runs *runs, struct diff_key key)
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

/* Returns NULL for a site that is not compared. */
static struct diff_row *row_of_site(struct diff_runs *runs, uint32_t number)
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
    *known = row_of(runs, (struct diff_key){.name = stable_name(runs, site->name),
                                            .group = text_intern(&runs->names, kernel),
                                            .kind = kinds[site->origin]});
    if (*known)
        (*known)->waits |= waits(site);
    return *known;
}

static void extend(struct diff_runs *runs, uint32_t process, int64_t first_ns, int64_t last_ns)
{
    struct extent *extent = vector_reach(&runs->extents, struct extent, process);
    runs->failed |= !extent;
    if (extent)
        extent_add(extent, first_ns, last_ns);
}

static void add_to_whole(struct diff_runs *runs, uint32_t number, double self_ns)
{
    const struct site *site = catalog_site(runs->catalog, number);
    if (site->origin == ORIGIN_DEVICE)
        runs->whole_ns[runs->side][DIFF_DEVICE] += self_ns;
    else if (site->activity != ACTIVITY_NONE)
        runs->whole_ns[runs->side][DIFF_KERNEL] += self_ns;
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct unsorted *a = left;
    const struct unsorted *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process)
                                    : COMPARE(a->time_ns, b->time_ns);
}

static void add_in_order(struct diff_runs *runs)
{
    vector_sort(&runs->unsorted, struct unsorted, by_process_and_time);
    vector_each (&runs->unsorted, const struct unsorted, span)
        runs->failed |= !diff_series_add(span->series, span->duration_ns, 1);
    runs->unsorted.count = 0;
}

static bool add_later(struct diff_runs *runs, struct unsorted span)
{
    if (runs->unsorted.count == MAX_UNSORTED)
        add_in_order(runs);

    return vector_append(&runs->unsorted, &span) != NULL;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct diff_runs *runs = runs_of(sink);
    uint32_t process = catalog_track(runs->catalog, batch->track)->process;
    bool imported = catalog_process(runs->catalog, process)->import.rank_source != NOT_IMPORTED;
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = INT64_MIN;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        /* An imported collective's kernel is skipped here, since take_operation also gets it. */
        bool recurs = imported &&
                      catalog_site(runs->catalog, event->site)->activity == ACTIVITY_COMMUNICATION;
        struct diff_row *row = recurs ? NULL : row_of_site(runs, event->site);
        if (!row)
            continue;

        struct unsorted span = {&row->series[runs->side], event->time_ns, event->duration_ns,
                                process};
        bool added = imported && !event_is_accumulated(event)
                         ? add_later(runs, span)
                         : diff_series_add(span.series, span.duration_ns, event_turns(event));
        runs->failed |= !added;
        add_to_whole(runs, event->site, (double)(event->duration_ns - event->nested_ns));
        first_ns = MIN(first_ns, event->time_ns);
        last_ns = MAX(last_ns, event->time_ns + event->duration_ns);
    }

    if (first_ns <= last_ns)
        extend(runs, process, first_ns, last_ns);
}

/* A digest belongs to the file that is being read, which is the catalog's last process. */
static void take_digest(struct sink *sink, const struct digest *digest)
{
    struct diff_runs *runs = runs_of(sink);
    const struct moments *moments = &digest->summary->moments;
    bool is_of_site = digest->key.scope == SCOPE_SITE && moments->count;
    struct diff_row *row = is_of_site ? row_of_site(runs, digest->key.site) : NULL;
    if (!row)
        return;

    runs->failed |= !diff_series_add_digest(&row->series[runs->side], digest->summary);
    add_to_whole(runs, digest->key.site, (double)moments->total - (double)moments->nested);
    extend(runs, table_count(&runs->catalog->processes) - 1, moments->first_ns, moments->last_ns);
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct diff_runs *runs = runs_of(sink);
    if (operation->member == NONE || operation->timing == TIMING_NONE)
        return;

    const char *name = catalog_site(runs->catalog, operation->site)->name;
    uint32_t ranks = catalog_member(runs->catalog, operation->member)->size;
    uint64_t bytes = operation_whole_bytes(operation, function_named(name), ranks);
    struct diff_row *row = row_of(runs, (struct diff_key){.name = text_intern(&runs->names, name),
                                                          .up_to_bytes = power_of_two_from(bytes),
                                                          .kind = DIFF_COLLECTIVE});
    if (row)
        runs->failed |= !diff_series_add(&row->series[runs->side], operation->duration_ns, 1);
    extend(runs, operation->process, operation->start_ns,
           operation->start_ns + operation->duration_ns);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct diff_runs *runs = runs_of(sink);
    if (counter == COUNTER_DROPPED || counter == COUNTER_INVALID)
        runs->lost_records[runs->side] += amount;
}

void diff_runs_begin(struct diff_runs *runs, enum side side, const struct catalog *catalog)
{
    runs->sink = (struct sink){.events = take_events,
                               .digest = take_digest,
                               .operation = take_operation,
                               .count = take_count};
    runs->side = side;
    runs->catalog = catalog;
}

void diff_runs_end(struct diff_runs *runs)
{
    double *whole_ns = runs->whole_ns[runs->side];
    vector_each (&runs->extents, const struct extent, extent)
        whole_ns[DIFF_HOST] += (double)extent->last_ns - (double)extent->first_ns;
    whole_ns[DIFF_COLLECTIVE] = whole_ns[DIFF_HOST];
    if (whole_ns[DIFF_KERNEL] == 0)
        whole_ns[DIFF_KERNEL] = whole_ns[DIFF_HOST];

    add_in_order(runs);
    table_each (&runs->rows, struct diff_row, row)
        runs->failed |= !diff_series_finish(&row->series[runs->side]);
    vector_free(&runs->by_site);
    vector_free(&runs->unsorted);
    vector_free(&runs->extents);
    runs->catalog = NULL;
}

void diff_runs_free(struct diff_runs *runs)
{
    table_each (&runs->rows, struct diff_row, row) {
        vector_free(&row->series[BEFORE].blocks);
        vector_free(&row->series[AFTER].blocks);
    }
    table_free(&runs->rows);
    table_free(&runs->names);
}
