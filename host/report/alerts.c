/* A line for each alert and each error, the newest first. */
#include "report/alerts.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/statistics/alert_notes.h"
#include "base/io/text_table.h"
#include "event/words.h"
#include "report/latest_notes.h"

enum { LINE_BYTES = 1024 };

struct line {
    int64_t after_ns; /* since its rank's first event */
    int64_t rank;
    size_t order;
    const char *text;
};

struct section {
    struct vector lines;
    struct table texts;
};

static void add_line(struct section *section, const struct rank_row *rank, int64_t time_ns,
                     const char *text)
{
    int64_t after_ns = -1;
    if (rank->profile.figures.wall_ns > 0 && time_ns >= 0 && rank->profile.figures.first_ns >= 0)
        after_ns = MAX(time_ns - rank->profile.figures.first_ns, 0);

    struct line line = {after_ns, rank->process.rank, section->lines.count,
                        text_intern(&section->texts, text)};
    struct line *place = line.text ? vector_push(&section->lines, struct line) : NULL;
    if (place)
        *place = line;
}

static void add_alerts(struct section *section, const struct rank_row *rank)
{
    struct vector episodes = {0};
    alert_notes_read(&rank->notes, &section->texts, &episodes);
    vector_each (&episodes, const struct episode, episode) {
        char text[LINE_BYTES];
        episode_describe(episode, text, sizeof text);
        if (episode->ended)
            snprintf(text + strlen(text), sizeof text - strlen(text), " (ended)");
        add_line(section, rank, episode->time_ns, text);
    }
    vector_free(&episodes);
}

static void add_errors(struct section *section, const struct rank_row *rank)
{
    vector_each (&rank->notes.kinds[NOTE_LOG], const struct kept_note, kept) {
        cJSON *entry = cJSON_Parse(kept->json);
        const char *level = member_text(entry, "level");
        if (level_word_is_error(level)) {
            char text[LINE_BYTES];
            snprintf(text, sizeof text, "%s from %.100s: %.400s", level,
                     member_text(entry, "source"), member_text(entry, "message"));
            add_line(section, rank, kept->time_ns, text);
        }
        cJSON_Delete(entry);
    }
}

static int newest_first(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return a->after_ns != b->after_ns ? COMPARE(b->after_ns, a->after_ns)
                                      : COMPARE(b->order, a->order);
}

static void write_section(const gt_snapshot *snapshot, const char *title,
                          void (*add)(struct section *, const struct rank_row *), size_t top,
                          FILE *out)
{
    struct section section = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        add(&section, rank);
    vector_sort(&section.lines, struct line, newest_first);

    size_t shown = top ? MIN(top, section.lines.count) : section.lines.count;
    if (shown)
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < shown; i++) {
        const struct line *line = vector_at(&section.lines, struct line, i);
        char rank[32] = "";
        char when[48] = "";
        if (snapshot->ranks.count > 1)
            snprintf(rank, sizeof rank, "rank %" PRId64 ", ", line->rank);
        if (line->after_ns >= 0)
            snprintf(when, sizeof when, "after %s, ", text_of_ns((double)line->after_ns).text);

        char text[LINE_BYTES];
        snprintf(text, sizeof text, "- %s%s%s", rank, when, line->text);
        text_paragraph(out, 2, text);
    }
    if (shown < section.lines.count)
        fprintf(out, "  and %zu more\n", section.lines.count - shown);

    vector_free(&section.lines);
    table_free(&section.texts);
}

void report_alerts_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    write_section(snapshot, "Alerts", add_alerts, top, out);
    write_section(snapshot, "Recent errors", add_errors, top, out);
}
