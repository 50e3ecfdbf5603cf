/* Lists all that is in progress, and notices the runs that have stalled. */
#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "base/phrase.h"
#include "event/words.h"
#include "monitor/regions/active.h"
#include "monitor/watchdog.h"

static bool is_overdue(const struct core *core, const struct gt_active *row)
{
    return row->expected_ns >= 0 &&
           (double)row->age_ns > core->options.degradation_factor * (double)row->expected_ns;
}

static struct gt_active row_of(const struct core *core, const struct active *active, int64_t now_ns)
{
    struct gt_active row = active->row;
    row.age_ns = MAX(now_ns - row.start_ns, 0);
    row.quiet_ns = MAX(now_ns - active->progress_ns, 0);
    row.overdue = is_overdue(core, &row);

    /* A run that was declared to take longer than the timeout is given that long. */
    row.stalled = row.quiet_ns >= core->hang_timeout_ns &&
                  (!active->has_own_expectation || row.age_ns > row.expected_ns);
    return row;
}

static void report_stall(const struct gt_active *row, void (*dump)(const char *reason))
{
    struct phrase message = phrase_of("operation %.400s has made no progress for %s", row->name,
                                      text_of_ns((double)row->quiet_ns).text);
    active_log(row, GT_LEVEL_ERROR, row->age_ns, message.text);
    if (dump)
        dump(message.text);
}

static int by_start(const void *left, const void *right)
{
    const struct gt_active *a = left;
    const struct gt_active *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a->id, b->id);
}

size_t active_find_stalls(int64_t now_ns, void (*dump)(const char *reason))
{
    gt_rows *stalled;
    if (!active_any_begun() || rows_begin(ROWS_ACTIVE, &stalled) != GT_OK)
        return 0;

    struct core *core = core_lock();
    size_t cursor = 0;
    for (struct active *active; (active = active_next(&cursor));) {
        struct gt_active row = row_of(core, active, now_ns);
        if (row.stalled && !active->row.stalled) {
            active->row.stalled = true;
            core->counters.stalled++;
            rows_add(stalled, &row);
        }
    }
    core_unlock();
    if (rows_finish(&stalled) != GT_OK)
        return 0;

    /* The newest stalled run is the innermost, so it gives the dump its reason. */
    size_t count = gt_rows_count(stalled);
    vector_sort(&stalled->items, struct gt_active, by_start);
    for (size_t i = 0; i < count; i++)
        report_stall(gt_rows_active(stalled, i), i + 1 == count ? dump : NULL);
    gt_rows_free(stalled);
    return count;
}

void active_list_runs(struct vector *runs)
{
    const struct core *core = core_lock();
    int64_t now_ns = core_now_ns();
    size_t cursor = 0;
    for (const struct active *active; (active = active_next(&cursor));) {
        struct gt_active row = row_of(core, active, now_ns);
        struct watched_run run = {active->span.start_ns,
                                  row.stalled ? clock_now_ns() - row.quiet_ns : 0};
        vector_append(runs, &run);
    }
    core_unlock();
    vector_sort(runs, struct watched_run, compare_int64);
}

/* Sets the expected duration of an open span or collective. A stage in a kernel gets none, since
 * its baseline is of its self time. */
static void expect_of_traced(const struct core *core, struct gt_active *row)
{
    row->quiet_ns = row->expected_ns = -1;
    row->done = -1;
    const struct region *region =
        row->name && !row->kernel
            ? region_find(&(struct region_name){row->name, row->kind, NULL, NULL})
            : NULL;
    if (region && region->time.samples)
        row->expected_ns = (int64_t)region->time.usual.average;
    row->overdue = is_overdue(core, row);
}

/* Drops the host span of each run. Snapshots give spans no id, so it is found by its start time. */
static void drop_own_spans(gt_rows *rows, struct vector *starts_ns)
{
    size_t kept = 0;
    vector_sort(starts_ns, int64_t, compare_int64);
    vector_each (&rows->items, const struct gt_active, row)
        if (row->id || strcmp(row->kind, origin_words[ORIGIN_HOST]) != 0 || !starts_ns->count ||
            !bsearch(&row->start_ns, starts_ns->items, starts_ns->count, sizeof(int64_t),
                     compare_int64))
            *vector_at(&rows->items, struct gt_active, kept++) = *row;
    rows->items.count = kept;
}

gt_status active_finish_rows(gt_rows **rows)
{
    struct vector starts_ns = {0};
    const struct core *core = core_lock();
    vector_each (&(*rows)->items, struct gt_active, row)
        expect_of_traced(core, row);

    int64_t now_ns = core_now_ns();
    size_t cursor = 0;
    for (const struct active *active; (active = active_next(&cursor));) {
        struct gt_active row = row_of(core, active, now_ns);
        rows_add(*rows, &row);
        vector_append_sized(&starts_ns, &active->span.start_ns, sizeof(int64_t));
    }
    core_unlock();

    drop_own_spans(*rows, &starts_ns);
    vector_free(&starts_ns);
    vector_sort(&(*rows)->items, struct gt_active, by_start);
    return rows_finish(rows);
}

gt_status active_read_with(const struct gt_snapshot *snapshot, gt_rows **rows)
{
    gt_status status = rows_begin(ROWS_ACTIVE, rows);
    if (status != GT_OK)
        return status;

    const struct gt_instance *span;
    for (size_t i = 0; snapshot && (span = gt_snapshot_open(snapshot, i)); i++)
        rows_add(*rows, &(struct gt_active){.kind = span->kind,
                                            .name = span->name,
                                            .kernel = span->kernel,
                                            .lane = span->lane,
                                            .start_ns = span->start_ns,
                                            .age_ns = (int64_t)span->duration_ns});
    return active_finish_rows(rows);
}
