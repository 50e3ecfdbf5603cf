/* Makes the sections of `gputap top` on spans and collectives, summed over the ranks. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/compare.h"
#include "cli/top/top.h"
#include "event/words.h"

const char *const top_sort_words[] = {
    [SORT_TOTAL] = "total", [SORT_RATE] = "rate",   [SORT_MEAN] = "mean",
    [SORT_P99] = "p99",     [SORT_COUNT] = "count", [SORT_NAME] = "name"};

struct row {
    struct row_key {
        const char *name;
        const char *where;
    } key;
    struct amount total;
    struct amount per_second;
    double rate;
    struct amount seconds[RECENT_SECONDS];
    struct summary durations;
    uint64_t failures;
    bool accumulated;
    double order; /* the greatest comes first */
};

static struct row *add_window(struct top_frame *frame, struct table *rows, struct row_key key,
                              const struct watched *file, const struct recent_window *window)
{
    if (!top_matches(frame, "%s %s", text_or_empty(key.name), text_or_empty(key.where)))
        return NULL;
    struct row *row = table_put(rows, &key, struct row);
    if (!row)
        return NULL;

    int64_t now_ns = watched_now_ns(file);
    amount_add(&row->total, window->total, 1);
    if (top_is_current(frame, file)) {
        row->rate += recent_rate(&file->recent, window, now_ns, frame->whole, &row->per_second);
        for (int age_s = 0; age_s < RECENT_SECONDS; age_s++)
            amount_add(&row->seconds[age_s], recent_second(window, now_ns, age_s), 1);
    }
    return row;
}

static int by_order(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    return FIRST_OF(COMPARE(b->order, a->order), text_compare(a->key.name, b->key.name),
                    text_compare(a->key.where, b->key.where));
}

static double mean_ns(struct amount amount)
{
    return amount.timed ? amount.ns / (double)amount.timed : NAN;
}

static double mean_of_row(const struct top_frame *frame, const struct row *row)
{
    if (row->durations.moments.count)
        return moments_mean(&row->durations.moments);

    struct amount sum = frame->whole ? row->total : (struct amount){0};
    for (int age_s = 0; !frame->whole && age_s < RECENT_PERIOD_SECONDS; age_s++)
        amount_add(&sum, row->seconds[age_s], 1);
    return mean_ns(sum);
}

static double percentile_ns(const struct row *row, unsigned per_mille)
{
    return row->durations.moments.count ? (double)summary_percentile(&row->durations, per_mille)
                                        : NAN;
}

/* Returns pointers to the rows, in the order that the user chose. */
static struct vector sorted(const struct top_frame *frame, const struct table *rows)
{
    struct vector list = {0};
    table_each (rows, struct row, row) {
        const double orders[TOP_SORTS] = {[SORT_TOTAL] = row->total.ns,
                                          [SORT_RATE] = row->rate,
                                          [SORT_MEAN] = mean_of_row(frame, row),
                                          [SORT_P99] = percentile_ns(row, 990),
                                          [SORT_COUNT] = (double)row->total.count};
        row->order = fmax(orders[frame->view->sort], -1);
        vector_append_sized(&list, (const void *)&row, sizeof(struct row *));
    }
    vector_sort(&list, struct row *, by_order);
    return list;
}

static void cell_ns(struct text_table *table, double ns)
{
    text_table_cell(table, isnan(ns) ? NULL : text_of_ns(ns).text);
}

static void cell_trend(struct text_table *table, const struct row *row)
{
    double means[RECENT_SECONDS];
    for (int age_s = 0; age_s < RECENT_SECONDS; age_s++)
        means[age_s] = mean_ns(row->seconds[age_s]);
    top_cell_sparkline(table, means);
}

static void gather_spans(struct top_frame *frame, const struct watched *file, struct table *rows)
{
    table_each (&file->recent.sites, const struct recent_site, window) {
        const struct site *site = catalog_site(&frame->watch->catalog, window->window.key);
        struct site_statistics **all =
            vector_get(&file->statistics.sites, struct site_statistics *, window->window.key);
        struct row_key key = {site->name, site->group && *site->group ? site->group
                                                                      : origin_words[site->origin]};
        struct row *row = all && *all ? add_window(frame, rows, key, file, &window->window) : NULL;
        if (!row)
            continue;

        const struct summary *whole = &(*all)->whole.summary;
        row->failures += whole->moments.failures;
        row->accumulated |= whole->moments.turns > 0;
        if (frame->whole)
            summary_merge(&row->durations, whole);
        else if (top_is_current(frame, file))
            recent_durations(window, watched_now_ns(file), &row->durations);
    }
}

void top_spans(struct top_frame *frame)
{
    struct table rows = {0};
    EACH_WATCHED (frame->watch, file)
        gather_spans(frame, file, &rows);

    char title[64];
    snprintf(title, sizeof title, "Spans, %s, by %s", frame->whole ? "whole run" : "last seconds",
             top_sort_words[frame->view->sort]);
    struct text_table table = {.title = title, .alignments = "llrrrrrrrrr", .fit = &frame->fit};
    text_table_headings(&table,
                        (const char *const[]){"name", "in", "per s", "mean", "p50", "p99",
                                              "mean by second", "total", "count", "max", "failed"});

    struct vector list = sorted(frame, &rows);
    vector_each (&list, struct row *, each) {
        struct row *row = *each;
        text_table_cellf(&table, "%s%s", row->accumulated ? "(sum) " : "", row->key.name);
        text_table_cell(&table, row->key.where);
        text_table_cell(&table, top_text_of_rate(row->rate).text);
        cell_ns(&table, mean_of_row(frame, row));
        cell_ns(&table, percentile_ns(row, 500));
        cell_ns(&table, percentile_ns(row, 990));
        cell_trend(&table, row);
        cell_ns(&table, row->total.ns);
        text_table_cell(&table, text_of_count(row->total.count).text);
        cell_ns(&table, row->durations.moments.count ? (double)row->durations.moments.max : NAN);
        text_table_cell(&table, row->failures ? text_of_count(row->failures).text : NULL);
    }
    top_add_table(frame, &table);

    table_each (&rows, struct row, row)
        summary_clear(&row->durations);
    vector_free(&list);
    table_free(&rows);
}

void top_collectives(struct top_frame *frame)
{
    struct table rows = {0};
    EACH_WATCHED (frame->watch, file) {
        table_each (&file->recent.collectives, const struct recent_function, each)
            add_window(frame, &rows, (struct row_key){each->key.name, each->key.category}, file,
                       &each->window);
    }

    struct text_table table = {
        .title = "Collectives, summed over ranks", .alignments = "llrrrrrr", .fit = &frame->fit};
    text_table_headings(&table, (const char *const[]){"name", "in", "per s", "mean", "bytes per s",
                                                      "mean by second", "total", "count"});

    struct vector list = sorted(frame, &rows);
    vector_each (&list, struct row *, each) {
        const struct row *row = *each;
        text_table_cell(&table, row->key.name);
        text_table_cell(&table, row->key.where);
        text_table_cell(&table, top_text_of_rate(row->rate).text);
        cell_ns(&table, mean_of_row(frame, row));
        text_table_cell(&table,
                        row->total.bytes > 0 ? text_of_bytes(row->per_second.bytes).text : NULL);
        cell_trend(&table, row);
        cell_ns(&table, row->total.timed ? row->total.ns : NAN);
        text_table_cell(&table, text_of_count(row->total.count).text);
    }
    top_add_table(frame, &table);
    vector_free(&list);
    table_free(&rows);
}
