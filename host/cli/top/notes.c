/* The sections on what the monitor and the analysis have to say. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/statistics/alert_notes.h"
#include "cli/top/top.h"
#include "event/words.h"
#include "report/latest_notes.h"

enum { MAX_LOGGED = 200 };

static enum top_style style_of(const char *severity)
{
    if (level_word_is_error(severity))
        return STYLE_CRITICAL;
    return !strcmp(severity, "warning") ? STYLE_WARNING : STYLE_PLAIN;
}

/* The overview has no room for advice. */
static const char *advice(const struct top_frame *frame, const char *text)
{
    return frame->view->section && text ? text : "";
}

/* A degradation that stands is left to add_standing, which is up to date. */
static void add_findings(struct top_frame *frame, enum top_style style, size_t most)
{
    const struct gt_finding *finding;
    for (size_t i = 0; most && (finding = gt_snapshot_finding(frame->watch->snapshot, i)); i++) {
        bool is_standing = style == STYLE_WARNING && !strcmp(finding->id, "degradation");
        if (style_of(finding->severity) == style && !is_standing) {
            top_add_wrapped(frame, style, "%s: %s %s", finding->id, finding->evidence,
                            advice(frame, finding->advice));
            most--;
        }
    }
}

static void add_warnings(struct top_frame *frame, size_t most)
{
    const struct gt_warning *warning;
    for (size_t i = 0; i < most && (warning = gt_snapshot_warning(frame->watch->snapshot, i)); i++)
        top_add_wrapped(frame, STYLE_WARNING, "%s: %s %s", warning->id, warning->evidence,
                        advice(frame, warning->advice));
}

static void add_standing(struct top_frame *frame, const struct watched *file)
{
    int64_t rank = watched_process(file)->rank;
    struct table names = {0};
    struct vector episodes = {0};
    alert_notes_read_standing(watched_notes(file), &names, &episodes);
    for (size_t above = episodes.count; above > 0; above--) {
        const struct episode *episode = vector_at(&episodes, struct episode, above - 1);
        bool is_rate = episode->of_throughput;
        struct short_text (*text_of)(double) = is_rate ? top_text_of_rate : text_of_ns;
        top_add_wrapped(frame, STYLE_WARNING,
                        "degradation: On rank %" PRId64 ", %s %s %s%s, not %s. %s", rank,
                        episode->name, is_rate ? "does" : "takes", text_of(episode->actual).text,
                        is_rate ? " a second" : "", text_of(episode->expected).text,
                        advice(frame, episode->advice));
    }
    vector_free(&episodes);
    table_free(&names);

    const cJSON *note;
    cJSON *failures = standing_failures(watched_notes(file));
    cJSON_ArrayForEach (note, failures)
        top_add_wrapped(frame, style_of(member_text(note, "severity")),
                        "%s, on rank %" PRId64 ": %s %s", member_text(note, "name"), rank,
                        member_text(note, "message"), advice(frame, member_text(note, "remedy")));
    cJSON_Delete(failures);
}

/* These are never filtered out. Of mere warnings from the analysis, the overview has the costliest.
 */
void top_alerts(struct top_frame *frame)
{
    top_add(frame, STYLE_TITLE, "Alerts");
    add_findings(frame, STYLE_CRITICAL, SIZE_MAX);
    vector_each (&frame->watch->files, struct watched *, file)
        if ((*file)->complaint)
            top_add_wrapped(frame, STYLE_WARNING, "%s", (*file)->complaint);
    EACH_WATCHED (frame->watch, file)
        add_standing(frame, file);
    add_warnings(frame, frame->view->section ? SIZE_MAX : 1);
    add_findings(frame, STYLE_WARNING, frame->view->section ? SIZE_MAX : 1);
    add_findings(frame, STYLE_PLAIN, frame->view->section ? SIZE_MAX : 0);

    if (frame->lines.count == 1)
        top_free_lines(&frame->lines);
}

static void cell_member_ns(struct text_table *table, const cJSON *object, const char *key)
{
    double ns = member_number(object, key);
    text_table_cell(table, isnan(ns) ? NULL : top_text_of_age(ns).text);
}

static void add_active(struct text_table *table, const cJSON *operation, int64_t rank)
{
    text_table_cell(table, member_text(operation, "name"));
    text_table_cellf(table, "%" PRId64, rank);
    cell_member_ns(table, operation, "age_ns");
    cell_member_ns(table, operation, "expected_ns");
    text_table_cell(table, cJSON_IsTrue(cJSON_GetObjectItem(operation, "stalled"))   ? "stalled"
                           : cJSON_IsTrue(cJSON_GetObjectItem(operation, "overdue")) ? "overdue"
                                                                                     : NULL);
    top_cell_share(table, member_number(operation, "done"));
    text_table_cell(table, member_text(operation, "type"));
}

void top_operations(struct top_frame *frame)
{
    struct text_table table = {
        .title = "Active operations", .alignments = "lrrrlrl", .fit = &frame->fit};
    text_table_headings(
        &table, (const char *const[]){"name", "rank", "age", "expected", "state", "done", "type"});

    EACH_WATCHED (frame->watch, file) {
        const struct kept_note *note = notes_latest(watched_notes(file), NOTE_OPERATIONS);
        cJSON *all = note ? cJSON_Parse(note->json) : NULL;
        int64_t rank = watched_process(file)->rank;
        const cJSON *active = cJSON_GetObjectItem(all, "active");
        for (const cJSON *each = active ? active->child : NULL; each; each = each->next)
            if (top_matches(frame, "%s rank %" PRId64, member_text(each, "name"), rank))
                add_active(&table, each, rank);
        cJSON_Delete(all);
    }
    top_add_table(frame, &table);
}

struct entry {
    double age_ns;
    int64_t rank;
    const char *json;
};

static int by_age(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->age_ns, ((const struct entry *)right)->age_ns);
}

/* Ages count back from the latest that any trace tells of, by the hosts' wall clocks. */
static struct vector log_entries(const struct watch *watch)
{
    double now_ns = 0;
    EACH_WATCHED (watch, file)
        now_ns = fmax(now_ns, (double)watched_now_ns(file) +
                                  (double)watched_process(file)->epoch_offset_ns);

    struct vector entries = {0};
    EACH_WATCHED (watch, file) {
        const struct process *process = watched_process(file);
        vector_each (&watched_notes(file)->kinds[NOTE_LOG], const struct kept_note, note) {
            struct entry *entry = vector_push(&entries, struct entry);
            if (entry)
                *entry = (struct entry){now_ns - (double)process->epoch_offset_ns -
                                            (double)note->time_ns,
                                        process->rank, note->json};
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
        cJSON *note = cJSON_Parse(entry->json);
        const char *level = member_text(note, "level");
        const char *source = member_text(note, "source");
        const char *message = member_text(note, "message");

        if (cJSON_IsObject(note) &&
            top_matches(frame, "%s rank %" PRId64 " %s: %s", level, entry->rank, source, message)) {
            if (frame->lines.count == 0)
                top_add(frame, STYLE_TITLE, "Log, newest first");
            top_add(frame, style_of(level), "  %8s ago  %-8s  rank %" PRId64 "  %s: %s",
                    top_text_of_age(fmax(entry->age_ns, 0)).text, level, entry->rank, source,
                    message);
        }
        cJSON_Delete(note);
    }
    vector_free(&entries);
}
