/* Writes the text report's sections on alerts and on the log's errors, the newest first. */
#include <inttypes.h>

#include "event/words.h"
#include "report/sections.h"

struct line {
    int64_t after_ns; /* since its rank's first event */
    int64_t rank;
    size_t order;
    const struct gt_log_entry *error; /* NULL in the section on alerts */
    struct episode episode;
};

static void add_line(struct vector *lines, const struct rank_row *rank, int64_t time_ns,
                     struct line line)
{
    line.after_ns = -1;
    if (rank->profile.figures.wall_ns > 0 && time_ns >= 0 && rank->profile.figures.first_ns >= 0)
        line.after_ns = MAX(time_ns - rank->profile.figures.first_ns, 0);
    line.rank = rank->process.rank;
    line.order = lines->count;
    vector_append(lines, &line);
}

static void add_alerts(struct vector *lines, const struct rank_row *rank)
{
    struct vector episodes = notes_episodes(&rank->notes);
    vector_each (&episodes, const struct episode, episode)
        add_line(lines, rank, episode->time_ns, (struct line){.episode = *episode});
    vector_free(&episodes);
}

static void add_errors(struct vector *lines, const struct rank_row *rank)
{
    rolling_window_each (&rank->notes.kinds[NOTE_LOG], const struct note, note)
        if (note->log->level >= GT_LEVEL_ERROR)
            add_line(lines, rank, note->time_ns, (struct line){.error = note->log});
}

static int newest_first(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return a->after_ns != b->after_ns ? COMPARE(b->after_ns, a->after_ns)
                                      : COMPARE(b->order, a->order);
}

static void write_section(const gt_snapshot *snapshot, const char *title,
                          void (*add)(struct vector *, const struct rank_row *), size_t top,
                          FILE *out)
{
    struct vector lines = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        add(&lines, rank);
    vector_sort(&lines, struct line, newest_first);

    size_t shown = top ? MIN(top, lines.count) : lines.count;
    if (shown)
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < shown; i++) {
        const struct line *line = vector_at(&lines, struct line, i);
        struct phrase rank = phrase_if(snapshot->ranks.count > 1, "rank %" PRId64 ", ", line->rank);
        struct phrase when =
            phrase_if(line->after_ns >= 0, "after %s, ", text_of_ns((double)line->after_ns).text);

        if (line->error)
            report_paragraph(out, 2, "- %s%s%s from %.100s: %.400s", rank.text, when.text,
                             level_words[line->error->level], text_or_empty(line->error->source),
                             line->error->message);
        else
            report_paragraph(out, 2, "- %s%s%s%s", rank.text, when.text,
                             alert_describe(line->episode.alert).text,
                             line->episode.ended ? " (ended)" : "");
    }
    if (shown < lines.count)
        fprintf(out, "  and %zu more\n", lines.count - shown);
    vector_free(&lines);
}

void report_alerts_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    write_section(snapshot, "Alerts", add_alerts, top, out);
    write_section(snapshot, "Recent errors", add_errors, top, out);
}
