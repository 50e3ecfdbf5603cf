/* Makes the sections of `gputap top` on lanes, open spans and ranks. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/compare.h"
#include "cli/top/top.h"

enum { LABEL_COLUMNS = 24, LANES_IN_GROUP = 8, MAX_IN_LINE = 256, MAX_OPEN = 2000 };

static const int64_t STILL_NS = 2 * NS_PER_S;

struct lane {
    const struct track *track;
    double work_share;
    bool is_still;
};

static int by_kernel(const void *left, const void *right)
{
    const struct track *a = ((const struct lane *)left)->track;
    const struct track *b = ((const struct lane *)right)->track;
    return FIRST_OF(text_compare(a->name, b->name), COMPARE(a->tap, b->tap),
                    COMPARE(a->number, b->number));
}

#define EACH_OPEN(file, span)                                             \
    vector_each (&(file)->statistics.open, const struct vector, span##s_) \
        vector_each (span##s_, const struct instance, span)

/* Lists a file's lanes. One is still if it is stuck or has long ended no span, unless it idles. */
static struct vector lanes_of(const struct top_frame *frame, const struct watched *file)
{
    struct innermost {
        uint32_t track;
        const struct instance *span;
    };

    const struct catalog *catalog = &frame->watch->catalog;
    struct table open = {0};
    EACH_OPEN (file, span) {
        struct innermost *row = table_put(&open, &span->track, struct innermost);
        if (row)
            row->span = span;
    }

    struct vector lanes = {0};
    int64_t now_ns = watched_now_ns(file);
    table_each (&file->recent.lanes, const struct recent_window, window) {
        struct amount rate = {0};
        struct amount lately = {0};
        recent_rate(&file->recent, window, now_ns, frame->whole, &rate);
        recent_rate(&file->recent, window, now_ns, false, &lately);
        const struct innermost *row = table_get(&open, &window->key);
        struct lane lane = {
            catalog_track(catalog, window->key), rate.count ? rate.ns / 1e9 : NAN,
            row && (row->span->stuck_ns || (!lately.count && row->span->duration_ns >= STILL_NS)) &&
                catalog_site(catalog, row->span->site)->site_class != GT_SITE_IDLE};
        vector_append(&lanes, &lane);
    }

    table_free(&open);
    vector_sort(&lanes, struct lane, by_kernel);
    return lanes;
}

/* Adds one line of a kernel's lanes, and returns the first lane that is left for the next line. */
static const struct lane *add_map_line(struct top_frame *frame, const char *label,
                                       const struct lane *lane, const struct lane *end)
{
    size_t room = MAX(frame->view->columns, LABEL_COLUMNS + 20) - LABEL_COLUMNS - 9;
    size_t max = MIN(room / (LANES_IN_GROUP + 1) * LANES_IN_GROUP, MAX_IN_LINE);
    const struct track *first = lane->track;
    char bars[4 * MAX_IN_LINE] = "";
    char *out = bars;
    bool any_still = false;

    for (size_t i = 0; i < max && lane < end && lane->track->name == first->name &&
                       lane->track->tap == first->tap;
         i++, lane++) {
        out = stpcpy(out, i % LANES_IN_GROUP ? "" : " ");
        out = stpcpy(out, lane->is_still            ? "!"
                          : isnan(lane->work_share) ? "o"
                                                    : top_bar(lane->work_share));
        any_still |= lane->is_still;
    }

    char safe[256];
    text_for_terminal(safe, sizeof safe, label);
    size_t size = top_bytes_in(safe, LABEL_COLUMNS);
    top_add(frame, any_still ? STYLE_WARNING : STYLE_PLAIN, "  %.*s%*s %5" PRIu64 "%s", (int)size,
            safe, (int)(LABEL_COLUMNS - top_columns_of(safe, size)), "", first->number, bars);
    return lane;
}

void top_lanes(struct top_frame *frame)
{
    EACH_WATCHED (frame->watch, file) {
        struct vector lanes = lanes_of(frame, file);
        const struct lane *end = lanes.count ? vector_at(&lanes, struct lane, lanes.count) : NULL;
        for (const struct lane *lane = lanes.items; lanes.count && lane < end;) {
            char label[256];
            snprintf(label, sizeof label, "rank %" PRId64 " %s", watched_process(file)->rank,
                     text_or_empty(lane->track->name));
            if (!top_matches(frame, "%s", label)) {
                lane++;
                continue;
            }

            if (frame->lines.count == 0)
                top_add(frame, STYLE_TITLE,
                        "Lanes, time at work: %s none, %s all, o no spans, ! still in a span",
                        top_bar(0), top_bar(1));
            lane = add_map_line(frame, label, lane, end);
        }
        vector_free(&lanes);
    }
}

struct open_span {
    const struct instance *span;
    int64_t rank;
};

static int by_age(const void *left, const void *right)
{
    const struct open_span *a = left;
    const struct open_span *b = right;
    return FIRST_OF(COMPARE(b->span->duration_ns, a->span->duration_ns), COMPARE(a->rank, b->rank));
}

void top_open(struct top_frame *frame)
{
    const struct catalog *catalog = &frame->watch->catalog;
    struct vector list = {0};
    EACH_WATCHED (frame->watch, file) {
        int64_t rank = watched_process(file)->rank;
        EACH_OPEN (file, span)
            vector_append_sized(&list, &(struct open_span){span, rank}, sizeof(struct open_span));
    }
    vector_sort(&list, struct open_span, by_age);

    struct text_fit fit = frame->fit;
    fit.cell_columns *= 2;
    struct text_table table = {.title = "Open, oldest first", .alignments = "lrrlrr", .fit = &fit};
    text_table_headings(&table, (const char *const[]){"name", "age", "rank", "on", "SM", "value"});
    vector_each (&list, const struct open_span, open) {
        const struct instance *span = open->span;
        const char *name = catalog_site(catalog, span->site)->name;
        char track[256];
        catalog_describe_track(catalog_track(catalog, span->track), track, sizeof track);
        if (!top_matches(frame, "%s rank %" PRId64 " %s", text_or_empty(name), open->rank, track) ||
            !text_table_wants_row(&table, MAX_OPEN))
            continue;

        text_table_cell(&table, name);
        text_table_cell(&table, top_text_of_age((double)span->duration_ns).text);
        text_table_cellf(&table, "%" PRId64, open->rank);
        text_table_cell(&table, track);
        text_table_cell(&table,
                        span->place.sm >= 0 ? text_of_count((uint64_t)span->place.sm).text : NULL);
        text_table_cell(&table, span->has_value ? text_of_count(span->value).text : NULL);
    }
    top_add_table(frame, &table);
    vector_free(&list);
}

static void cells_of_state(struct text_table *table, const struct watched *file)
{
    const struct note *note = notes_latest(watched_notes(file), NOTE_STATE);
    top_cell_share(table, note ? note->state->machine.cpu_share : -1);
    top_cell_share(table, note ? note->state->machine.memory_share : -1);
    top_cell_share(table, note && note->state->gpu_count ? note->state->gpus->used_share : -1);
}

static void add_rank(const struct top_frame *frame, const struct watched *file,
                     struct text_table *table)
{
    const struct process *process = watched_process(file);
    const struct recent *recent = &file->recent;
    int64_t now_ns = watched_now_ns(file);
    bool is_current = top_is_current(frame, file);

    text_table_cellf(table, "%" PRId64, process->rank);
    if (file->state == RANK_SILENT)
        text_table_cellf(table, "silent %s",
                         top_text_of_age((double)(clock_now_ns() - file->grew_ns)).text);
    else
        text_table_cell(table, file->state == RANK_RUNNING ? "running" : "ended");
    text_table_cell(table, process->host);

    struct amount spans = {0};
    struct amount collectives = {0};
    double rate = recent_rate(recent, &recent->spans, now_ns, frame->whole, &spans);
    table_each (&recent->collectives, const struct recent_function, each)
        recent_rate(recent, &each->window, now_ns, frame->whole, &collectives);
    text_table_cell(table, is_current ? top_text_of_rate(rate).text : NULL);
    top_cell_share(table, is_current && collectives.timed ? collectives.ns / 1e9 : -1);

    uint64_t dropped = file->statistics.counters[COUNTER_DROPPED];
    text_table_cell(table, dropped ? text_of_count(dropped).text : NULL);
    cells_of_state(table, file);
    text_table_cell(table, process->program);
    text_table_cellf(table, "%.0" PRId64, process->pid);
}

void top_ranks(struct top_frame *frame)
{
    struct text_fit fit = frame->fit;
    fit.cell_columns = MAX(fit.cell_columns, 20);
    struct text_table table = {.title = "Ranks", .alignments = "rllrrrrrrlr", .fit = &fit};
    text_table_headings(&table, (const char *const[]){"rank", "state", "host", "spans per s",
                                                      "in collectives", "dropped", "CPU", "memory",
                                                      "GPU", "program", "process"});

    /* Silent ranks come first, so that in a large job they are not off the screen. */
    static const enum rank_state order[] = {RANK_SILENT, RANK_RUNNING, RANK_ENDED};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        EACH_WATCHED (frame->watch, file) {
            const struct process *process = watched_process(file);
            if (file->state == order[i] && top_matches(frame, "rank %" PRId64 " %s", process->rank,
                                                       text_or_empty(process->host)))
                add_rank(frame, file, &table);
        }
    }
    top_add_table(frame, &table);
}
