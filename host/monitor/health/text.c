/* Writes a gt_health as text. */
#include <inttypes.h>

#include "base/io/text_table.h"
#include "event/words.h"
#include "monitor/health/health.h"
#include "report/report.h"

enum figure_unit { COUNT, SHARE, NS, BYTES, BYTES_PER_SECOND };

/* A line of named figures, from which those that were not measured are left out. */
struct line {
    char text[1024];
};

static void add_text(struct line *line, const char *name, const char *text)
{
    size_t used = strlen(line->text);
    if (text)
        snprintf(line->text + used, sizeof line->text - used, "%s%s %s", used ? ", " : "", name,
                 text);
}

static void add(struct line *line, const char *name, double value, enum figure_unit unit)
{
    struct short_text text;
    if (unit == SHARE)
        snprintf(text.text, sizeof text.text, "%.0f%%", 100 * value);
    else if (unit == NS)
        text = text_of_ns(value);
    else if (unit == COUNT)
        snprintf(text.text, sizeof text.text, "%.12g", value);
    else
        snprintf(text.text, sizeof text.text, "%s%s", text_of_bytes(value).text,
                 unit == BYTES ? "" : "/s");
    add_text(line, name, value >= 0 ? text.text : NULL);
}

static void end_line(FILE *out, const char *title, struct line *line)
{
    if (*line->text)
        report_paragraph(out, 2, "%s: %s", title, line->text);
    *line->text = '\0';
}

static void write_ranks(FILE *out, const struct gt_state *state)
{
    const struct gt_group_state *group = &state->group;
    struct line line = {""};
    add(&line, "size", (double)group->size, COUNT);
    add_text(&line, "back end", group->backend);
    add(&line, "active", (double)group->active, COUNT);
    add(&line, "finished", (double)group->finished.count, COUNT);
    add(&line, "failed", (double)group->failed.count, COUNT);
    add(&line, "missing", (double)group->missing.count, COUNT);
    end_line(out, "Ranks", &line);

    const struct gt_communication_state *communication = &state->communication;
    add(&line, "pending", (double)communication->pending, COUNT);
    add(&line, "completed", (double)communication->completed, COUNT);
    add(&line, "failed", (double)communication->failed, COUNT);
    add(&line, "since the last success", (double)communication->last_success_age_ns, NS);
    add(&line, "latency", (double)communication->latency_ns, NS);
    add(&line, "bandwidth", communication->bytes_per_second, BYTES_PER_SECOND);
    end_line(out, "Collectives", &line);
}

static void write_machine(FILE *out, const struct gt_machine_state *machine)
{
    struct line line = {""};
    add(&line, "busy", machine->cpu_share, SHARE);
    add(&line, "cores", machine->cpu_cores, COUNT);
    add(&line, "this process", machine->process_cores, SHARE);
    end_line(out, "CPU", &line);

    add(&line, "used", (double)machine->memory_used_bytes, BYTES);
    add(&line, "limit", (double)machine->memory_limit_bytes, BYTES);
    add(&line, "resident", (double)machine->resident_bytes, BYTES);
    add(&line, "pressure", machine->memory_pressure_share, SHARE);
    end_line(out, "Memory", &line);

    add(&line, "received", machine->received_bytes_per_second, BYTES_PER_SECOND);
    add(&line, "sent", machine->sent_bytes_per_second, BYTES_PER_SECOND);
    end_line(out, "Network", &line);

    add(&line, "read", machine->read_bytes_per_second, BYTES_PER_SECOND);
    add(&line, "written", machine->written_bytes_per_second, BYTES_PER_SECOND);
    end_line(out, "Disks", &line);
}

static void write_gpu(FILE *out, const struct gt_gpu_state *gpu)
{
    int64_t throttled_by = MAX(gpu->throttled_by, 0);
    struct line line = {""};
    add(&line, "busy", gpu->used_share, SHARE);
    add(&line, "memory used", (double)gpu->memory_used_bytes, BYTES);
    add(&line, "total", (double)gpu->memory_total_bytes, BYTES);
    add(&line, "MHz", (double)gpu->clock_mhz, COUNT);
    add(&line, "memory MHz", (double)gpu->memory_clock_mhz, COUNT);
    add(&line, "Celsius", (double)gpu->temperature_celsius, COUNT);
    for (size_t bit = 0; bit < COUNT_OF(throttle_words); bit++)
        if (throttled_by >> bit & 1)
            add_text(&line, "slowed by", throttle_words[bit]);
    add(&line, "ECC corrected", (double)gpu->ecc_corrected, COUNT);
    add(&line, "uncorrected", (double)gpu->ecc_uncorrected, COUNT);

    end_line(out, phrase_of("%s (%s)", *gpu->name ? gpu->name : "GPU", gpu->id).text, &line);
}

static void write_state(FILE *out, const gt_health *health)
{
    const struct gt_state *state = gt_health_state(health, 0);
    if (!state)
        return;

    fprintf(out, "\nState, %s ago\n",
            text_of_ns((double)MAX(health->time_ns - state->time_ns, 0)).text);
    write_ranks(out, state);
    write_machine(out, &state->machine);
    for (size_t i = 0; i < state->gpu_count; i++)
        write_gpu(out, &state->gpus[i]);
}

static void write_diagnostics(FILE *out, const gt_health *health)
{
    size_t count = health->history.latest_round;
    if (count)
        fprintf(out, "\nDiagnostics: %zu of %zu failing\n", gt_health_failing(health), count);

    while (count-- > 0) {
        const struct gt_diagnostic *result = gt_health_diagnostic(health, count);
        const char *passed = result->measured ? "passed" : "not measured";
        report_paragraph(out, 2, "%s (%s)", result->name,
                         result->passed ? passed : level_words[result->severity]);
        if (result->measured && *result->message)
            text_paragraph(out, 5, result->message);
        if (*result->remedy)
            text_paragraph(out, 5, result->remedy);

        struct line line = {""};
        for (size_t i = 0; i < result->data_count; i++)
            add_text(&line, result->data[i].key, phrase_of("%.4g", result->data[i].value).text);
        if (*line.text)
            text_paragraph(out, 5, line.text);
    }
}

static void write_rows(FILE *out, const char *title, const gt_rows *rows)
{
    if (gt_rows_count(rows)) {
        fprintf(out, "\n%s\n", title);
        rows_write_text(out, "  ", rows);
    }
}

static void write_figures(FILE *out, const char *title, struct health_figures figures)
{
    struct line line = {""};
    for (size_t i = 0; figures.rows[i].name; i++)
        if (figures.rows[i].word)
            add_text(&line, figures.rows[i].name, figures.rows[i].word);
        else
            add(&line, figures.rows[i].name, figures.rows[i].value, COUNT);
    end_line(out, title, &line);
}

static void write_dumps(FILE *out, const gt_snapshot *snapshot)
{
    const struct rank_row *rank = snapshot ? snapshot->ranks.items : NULL;
    size_t count = rank ? rank->notes.kinds[NOTE_DUMP].count : 0;
    if (count)
        fprintf(out, "  Dumps: %zu, which the JSON export holds\n", count);
}

gt_status gt_health_write_text(const gt_health *health, FILE *out)
{
    if (!health || !out)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the health or the stream is NULL");

    fprintf(out, "The monitor of rank %" PRId64 "%s\n", health->settings.rank,
            health->running ? "" : ", which is not running");
    write_figures(out, "Settings", health_settings_of(health));
    write_figures(out, "Counters", health_counters_of(health));
    write_dumps(out, health->snapshot);
    write_diagnostics(out, health);
    write_state(out, health);
    write_rows(out, "Active", health->active);
    write_rows(out, "Operations", health->operations);
    write_rows(out, "Alerts", health->alerts);
    write_rows(out, "Log", health->log);
    return report_finish(out);
}
