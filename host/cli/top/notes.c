/* Makes the sections of `gputap top` on findings, alerts, active gt_op runs and the log. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/top/top.h"
#include "event/words.h"

enum { MAX_LOGGED = 200 };

static enum top_style style_of(gt_level level)
{
    return level >= GT_LEVEL_ERROR     ? STYLE_CRITICAL
           : level == GT_LEVEL_WARNING ? STYLE_WARNING
                                       : STYLE_PLAIN;
}

/* The overview has no room for advice. */
static const char *advice(const struct top_frame *frame, const char *text)
{
    return frame->view->section && text ? text : "";
}

/* An ongoing degradation is left to add_ongoing, whose notes are fresher than the findings. */
static void add_findings(struct top_frame *frame, enum top_style style, size_t max)
{
    const struct gt_finding *finding;
    for (size_t i = 0; max && (finding = gt_snapshot_finding(frame->watch->snapshot, i)); i++) {
        bool is_ongoing = style == STYLE_WARNING && !strcmp(finding->id, "degradation");
        if (style_of(words_find(level_words, LEVELS, finding->severity) % LEVELS) == style &&
            !is_ongoing) {
            top_add_wrapped(frame, style, "%s: %s %s", finding->id, finding->evidence,
                            advice(frame, finding->advice));
            max--;
        }
    }
}

static void add_warnings(struct top_frame *frame, size_t max)
{
    const struct gt_warning *warning;
    for (size_t i = 0; i < max && (warning = gt_snapshot_warning(frame->watch->snapshot, i)); i++)
        top_add_wrapped(frame, STYLE_WARNING, "%s: %s %s", warning->id, warning->evidence,
                        advice(frame, warning->advice));
}

static void add_ongoing(struct top_frame *frame, const struct watched *file)
{
    int64_t rank = watched_process(file)->rank;
    struct vector episodes = notes_episodes(watched_notes(file));
    for (size_t i = episodes.count; i-- > 0;) {
        const struct episode *episode = vector_at(&episodes, struct episode, i);
        if (!episode->ended)
            top_add_wrapped(frame, STYLE_WARNING, "degradation: On rank %" PRId64 ", %s. %s", rank,
                            alert_describe(episode->alert).text,
                            advice(frame, episode->alert->advice));
    }
    vector_free(&episodes);

    const struct note *failures[KEPT_DIAGNOSTICS];
    for (size_t i = 0, count = notes_failures(watched_notes(file), failures); i < count; i++) {
        const struct diagnostic_note *result = failures[i]->diagnostic;
        top_add_wrapped(frame, style_of(result->severity), "%s, on rank %" PRId64 ": %s %s",
                        result->name, rank, text_or_empty(result->message),
                        advice(frame, result->remedy));
    }
}

/* Alerts ignore the filter. Of the findings that are only warnings, the overview shows the
 * first. */
void top_alerts(struct top_frame *frame)
{
    top_add(frame, STYLE_TITLE, "Alerts");
    add_findings(frame, STYLE_CRITICAL, SIZE_MAX);
    vector_each (&frame->watch->files, struct watched *, file)
        if ((*file)->complaint)
            top_add_wrapped(frame, STYLE_WARNING, "%s", (*file)->complaint);
    EACH_WATCHED (frame->watch, file)
        add_ongoing(frame, file);
    add_warnings(frame, frame->view->section ? SIZE_MAX : 1);
    add_findings(frame, STYLE_WARNING, frame->view->section ? SIZE_MAX : 1);
    add_findings(frame, STYLE_PLAIN, frame->view->section ? SIZE_MAX : 0);

    if (frame->lines.count == 1)
        top_free_lines(&frame->lines);
}

static void add_active(struct text_table *table, const struct gt_active *active, int64_t rank)
{
    const int64_t times_ns[] = {active->age_ns, active->expected_ns};
    text_table_cell(table, active->name);
    text_table_cellf(table, "%" PRId64, rank);
    for (size_t i = 0; i < COUNT_OF(times_ns); i++)
        text_table_cell(table, times_ns[i] < 0 ? NULL : top_text_of_age((double)times_ns[i]).text);
    text_table_cell(table, active_state_word(active));
    top_cell_share(table, active->done);
    text_table_cell(table, active->type);
}

void top_active(struct top_frame *frame)
{
    struct text_table table = {
        .title = "Active operations", .alignments = "lrrrlrl", .fit = &frame->fit};
    text_table_headings(
        &table, (const char *const[]){"name", "rank", "age", "expected", "state", "done", "type"});

    EACH_WATCHED (frame->watch, file) {
        const struct note *note = notes_latest(watched_notes(file), NOTE_REGIONS);
        int64_t rank = watched_process(file)->rank;
        for (size_t i = 0; note && i < note->regions->active_count; i++) {
            const struct gt_active *active = &note->regions->active[i];
            if (top_matches(frame, "%s rank %" PRId64, text_or_empty(active->name), rank))
                add_active(&table, active, rank);
        }
    }
    top_add_table(frame, &table);
}

struct entry {
    double age_ns;
    int64_t rank;
    const struct gt_log_entry *log;
};

static int by_age(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->age_ns, ((const struct entry *)right)->age_ns);
}

/* Lists all ranks' entries. Ages count back from the latest time in any trace, by wall clock. */
static struct vector log_entries(const struct watch *watch)
{
    double now_ns = 0;
    EACH_WATCHED (watch, file)
        now_ns = fmax(now_ns, (double)watched_now_ns(file) +
                                  (double)watched_process(file)->epoch_offset_ns);

    struct vector entries = {0};
    EACH_WATCHED (watch, file) {
        const struct process *process = watched_process(file);
        rolling_window_each (&watched_notes(file)->kinds[NOTE_LOG], const struct note, note) {
            double age_ns = now_ns - (double)process->epoch_offset_ns - (double)note->time_ns;
            struct entry entry = {age_ns, process->rank, note->log};
            vector_append(&entries, &entry);
        }
    }
    vector_sort(&entries, struct entry, by_age);
    return entries;
}

void top_log(struct top_frame *frame)
{
    struct vector entries = log_entries(frame->watch);
    for (size_t i = 0; i < entries.count && frame->lines.count <= MAX_LOGGED; i++) {
        const struct entry *entry = vector_at(&entries, struct entry, i);
        const struct gt_log_entry *log = entry->log;
        const char *level = level_words[log->level];
        const char *source = text_or_empty(log->source);
        if (!top_matches(frame, "%s rank %" PRId64 " %s: %s", level, entry->rank, source,
                         log->message))
            continue;

        if (frame->lines.count == 0)
            top_add(frame, STYLE_TITLE, "Log, newest first");
        top_add(frame, style_of(log->level), "  %8s ago  %-8s  rank %" PRId64 "  %s: %s",
                top_text_of_age(fmax(entry->age_ns, 0)).text, level, entry->rank, source,
                log->message);
    }
    vector_free(&entries);
}
