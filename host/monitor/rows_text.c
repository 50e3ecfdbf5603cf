/* Writes rows as lines of text, with control characters made safe for a terminal. */
#include <inttypes.h>

#include "base/phrase.h"
#include "event/words.h"
#include "monitor/rows.h"

PRINTF_LIKE(2) static void put(FILE *out, const char *format, ...)
{
    char text[2 * TEXT_MAX_BYTES];
    FORMAT_INTO(text, format);

    char visible[2 * TEXT_MAX_BYTES];
    text_for_terminal(visible, sizeof visible, text);
    fputs(visible, out);
}

static void put_name(FILE *out, const char *name, const char *kernel, const char *kind)
{
    put(out, "%s%s%s (%s)", name, kernel ? " in " : "", kernel ? kernel : "", kind);
}

static void put_pairs(FILE *out, const struct gt_pair *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(out, " %s=%s", pairs[i].key, pairs[i].value);
}

void log_entry_text(FILE *out, const char *indent, const struct gt_log_entry *entry)
{
    struct tm utc;
    char time[32] = "";
    if (gmtime_r(&(time_t){entry->unix_ns / NS_PER_S}, &utc))
        strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", &utc);

    put(out, "%s%s.%03dZ %s rank %" PRId64 " %s: %s", indent, time,
        (int)(entry->unix_ns % NS_PER_S / NS_PER_MS), level_words[entry->level], entry->rank,
        entry->source, entry->message);
    if (entry->duration_ns)
        put(out, " (%s)", text_of_ns((double)entry->duration_ns).text);
    put_pairs(out, entry->context, entry->context_count);
    for (size_t i = 0; i < entry->stack_count; i++) {
        fputc('\n', out);
        put(out, "%s    at %s", indent, entry->stack[i]);
    }
}

static void put_active(FILE *out, const struct gt_active *active)
{
    put_name(out, active->name, active->kernel, active->kind);
    if (active->lane >= 0)
        put(out, " on lane %" PRId64, active->lane);
    put(out, ": for %s", text_of_ns((double)active->age_ns).text);
    if (active->expected_ns >= 0)
        put(out, ", expected %s", text_of_ns((double)active->expected_ns).text);
    if (active->done >= 0)
        put(out, ", %.0f%% done", 100 * active->done);
    if (active_state_word(active))
        put(out, ", %s", active_state_word(active));
    put_pairs(out, active->metadata, active->metadata_count);
}

static void put_statistics(FILE *out, const struct gt_op_statistics *row)
{
    put_name(out, row->name, row->kernel, row->kind);
    put(out, ": %s runs", text_of_count(row->count).text);
    if (row->failures)
        put(out, ", %s failed", text_of_count(row->failures).text);
    if (row->samples)
        put(out, ", mean %s", text_of_ns(row->mean_ns).text);
    if (row->baseline_ns >= 0)
        put(out, ", baseline %s", text_of_ns(row->baseline_ns).text);
    if (row->trend)
        put(out, ", %s", row->trend);
    if (row->degraded)
        put(out, ", degraded");
    if (row->bottleneck)
        put(out, "; bottleneck: %s. %s", row->bottleneck, row->advice);
}

void rows_write_text(FILE *out, const char *indent, const gt_rows *rows)
{
    for (size_t i = 0; i < gt_rows_count(rows); i++) {
        fputs(rows->kind == ROWS_LOG ? "" : indent, out);
        if (rows->kind == ROWS_LOG)
            log_entry_text(out, indent, gt_rows_log_entry(rows, i));
        else if (rows->kind == ROWS_ACTIVE)
            put_active(out, gt_rows_active(rows, i));
        else if (rows->kind == ROWS_STATISTICS)
            put_statistics(out, gt_rows_statistics(rows, i));
        else
            put(out, "%s. %s", alert_describe(gt_rows_alert(rows, i)).text,
                gt_rows_alert(rows, i)->advice);
        fputc('\n', out);
    }
}
