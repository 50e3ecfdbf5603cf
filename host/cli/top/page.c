/* Lays out a page of `gputap top`: the heading, and the rows that each section gets. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"
#include "cli/top/top.h"
#include "event/words.h"

enum { PLAIN_ROWS = 20 };

static const struct section {
    const char *name;
    void (*make)(struct top_frame *frame);
    size_t weight; /* rows that it takes at each turn */
} sections[TOP_SECTIONS] = {
    {"alerts", top_alerts, 2}, {"spans", top_spans, 3}, {"collectives", top_collectives, 1},
    {"lanes", top_lanes, 1},   {"open", top_open, 1},   {"ranks", top_ranks, 1},
    {"active", top_active, 1}, {"log", top_log, 1},
};

const char *top_section_name(int section)
{
    return section ? sections[section - 1].name : "all";
}

static void add_summary(struct top_frame *frame)
{
    static const char *const words[RANK_STATES] = {"running", "silent", "ended"};
    size_t counts[RANK_STATES] = {0};
    double rate = 0;
    double length_ns = 0;
    EACH_WATCHED (frame->watch, file) {
        const struct recent *recent = &file->recent;
        counts[file->state]++;
        length_ns = fmax(length_ns, (double)watched_now_ns(file) - (double)recent->first_ns);
        if (top_is_current(frame, file))
            rate += recent_rate(recent, &recent->spans, watched_now_ns(file), frame->whole,
                                &(struct amount){0});
    }

    char text[256] = "waiting for a trace";
    int used = 0;
    for (int state = 0; state < RANK_STATES; state++)
        if (counts[state])
            used += sprintf(text + used, "%zu %s, ", counts[state], words[state]);
    if (used)
        used += sprintf(text + used, "%s traced, %s spans a second",
                        top_text_of_age(length_ns).text, top_text_of_rate(rate).text);
    if (used && frame->watch->unread_bytes)
        sprintf(text + used, ", %s still to read",
                text_of_bytes((double)frame->watch->unread_bytes).text);
    top_add(frame, counts[RANK_SILENT] ? STYLE_CRITICAL : STYLE_TITLE, "gputap top: %s (%s)", text,
            frame->watch->path);
}

static void add_notice(struct top_frame *frame)
{
    const char *line = frame->watch->notice;
    for (const char *end; line && (end = strchr(line, '\n')); line = end + 1)
        top_add(frame, STYLE_PLAIN, "%.*s", (int)(end - line), line);
}

static void add_loss(struct top_frame *frame)
{
    char text[64 * LOSS_COUNTERS] = "none";
    int used = 0;
    bool is_unwanted = false;
    for (enum trace_counter counter = COUNTER_DROPPED; counter < LOSS_COUNTERS; counter++) {
        uint64_t sum = 0;
        EACH_WATCHED (frame->watch, file)
            sum += file->statistics.counters[counter];
        if (!sum || counter == COUNTER_WAITED_NS)
            continue;

        used += sprintf(text + used, "%s%s %s", used ? ", " : "", text_of_count(sum).text,
                        counter_words[counter]);
        is_unwanted |= counter != COUNTER_SAMPLED_OUT && counter != COUNTER_PAUSED &&
                       counter != COUNTER_SKIPPED_ITERATIONS && counter != COUNTER_IGNORED_EVENTS &&
                       counter != COUNTER_OVERWRITTEN;
    }

    for (char *bar = text; (bar = strchr(bar, '_'));)
        *bar = ' ';
    top_add(frame, is_unwanted ? STYLE_WARNING : STYLE_PLAIN, "Loss: %s", text);
}

/* Says what limits the kernel that has run the longest, over the whole run so far. */
static void add_verdict(struct top_frame *frame)
{
    const gt_snapshot *snapshot = frame->watch->snapshot;
    const struct kernel_row *kernel = snapshot ? snapshot_longest_kernel(snapshot) : NULL;
    if (!kernel || !kernel->limit.advised.site)
        return;

    const struct gt_what_if *advised = &kernel->limit.advised;
    char prediction[EVIDENCE_BYTES];
    describe_prediction(kernel, prediction, sizeof prediction);
    top_add_wrapped(
        frame, STYLE_PLAIN, "Limit: %s%s. %s", phrase_of_limit(advised->site, advised->change).text,
        phrase_if(snapshot->ranks.count > 1, ", on rank %" PRId64, advised->rank).text, prediction);
}

static size_t head_of(const struct vector *lines)
{
    return lines->count > 1 && vector_at(lines, struct top_line, 1)->style == STYLE_HEADING
               ? 2
               : MIN(lines->count, 1);
}

/* The title says which rows are shown, so that no row is spent on saying so. */
static void add_section(struct top_frame *page, const struct vector *lines, size_t first,
                        size_t count, bool spaced)
{
    size_t head = head_of(lines);
    const struct top_line *line = lines->items;
    if (!count)
        return;

    if (spaced)
        top_add(page, STYLE_PLAIN, "%s", "");
    if (count < lines->count - head)
        top_add(page, STYLE_TITLE, "%s (%zu-%zu of %zu)", line->text, first + 1, first + count,
                lines->count - head);
    else
        top_add(page, STYLE_TITLE, "%s", line->text);

    for (size_t i = 1; i < head + first + count; i++)
        if (i < head || i >= head + first)
            top_add(page, line[i].style, "%s", line[i].text);
}

static struct vector make(const struct top_frame *page, int index)
{
    struct top_frame frame = *page;
    frame.lines = (struct vector){0};
    sections[index].make(&frame);
    return frame.lines;
}

static void add_one(struct top_frame *page, struct top_view *view, size_t room)
{
    struct vector lines = make(page, view->section - 1);
    size_t head = head_of(&lines);
    size_t count = MIN(lines.count - head, MAX(room, head + 1) - head - 1);
    view->scroll = MIN(view->scroll, lines.count - head - count);
    add_section(page, &lines, view->scroll, count, true);
    if (!lines.count)
        top_add(page, STYLE_PLAIN, "Nothing to show under %s.", top_section_name(view->section));
    top_free_lines(&lines);
}

/* The sections take rows in turns. On a short screen there is no blank line between them. */
static void add_all(struct top_frame *page, size_t room)
{
    struct vector lines[TOP_SECTIONS];
    size_t counts[TOP_SECTIONS] = {0};
    bool spaced = room >= 30;
    size_t max_rows = page->view->rows == SIZE_MAX ? PLAIN_ROWS : SIZE_MAX;
    for (int i = 0; i < TOP_SECTIONS; i++)
        lines[i] = make(page, i);

    for (size_t before = 0; room != before;) {
        before = room;
        for (int i = 0; i < TOP_SECTIONS; i++) {
            size_t head = head_of(&lines[i]);
            for (size_t turn = 0; turn < sections[i].weight; turn++) {
                size_t cost = counts[i] ? 1 : spaced + head + 1;
                if (cost <= room && counts[i] < MIN(lines[i].count - head, max_rows)) {
                    counts[i]++;
                    room -= cost;
                }
            }
        }
    }

    for (int i = 0; i < TOP_SECTIONS; i++) {
        add_section(page, &lines[i], 0, counts[i], spaced);
        top_free_lines(&lines[i]);
    }
}

struct vector top_page(const struct watch *watch, struct top_view *view)
{
    struct top_frame page = {
        .watch = watch,
        .view = view,
        .fit = {MAX(view->columns / 5, 12), view->columns, top_columns_of},
    };
    EACH_WATCHED (watch, file)
        page.any_running |= file->state == RANK_RUNNING;
    page.whole = view->period == PERIOD_BY_STATE ? !page.any_running : view->period == PERIOD_WHOLE;
    view->shows_whole = page.whole;

    add_summary(&page);
    add_notice(&page);
    add_loss(&page);
    if (!view->section)
        add_verdict(&page);
    size_t room = view->rows - MIN(view->rows, page.lines.count);
    if (view->section)
        add_one(&page, view, room);
    else
        add_all(&page, room);
    return page.lines;
}
