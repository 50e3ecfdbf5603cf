/* Writing the notes and the export. What was not measured is left out. */
#include "monitor/health/json.h"

#include <math.h>

#include "base/status.h"
#include "event/words.h"
#include "monitor/health/copy.h"
#include "monitor/json_line.h"
#include "report/notes.h"

static void write_text(struct json_writer *json, const char *key, const char *text)
{
    json_string(json, key, *text ? text : NULL);
}

static void write_ranks(struct json_writer *json, const char *count_key, const char *list_key,
                        const struct gt_rank_list *list)
{
    if (list->count < 0)
        return;

    json_int(json, count_key, list->count);
    json_open(json, list_key, '[');
    for (int64_t i = 0; i < MIN(list->count, GT_STATE_RANKS); i++)
        json_int(json, NULL, list->ranks[i]);
    json_close(json, ']');
}

static void write_group(struct json_writer *json, const struct gt_group_state *group)
{
    json_open(json, "process_group", '{');
    json_int(json, "rank", group->rank);
    json_index(json, "size", group->size);
    json_string(json, "backend", group->backend);
    json_index(json, "active", group->active);
    write_ranks(json, "finished", "finished_ranks", &group->finished);
    write_ranks(json, "failed", "failed_ranks", &group->failed);
    write_ranks(json, "missing", "missing_ranks", &group->missing);
    json_close(json, '}');
}

static void write_communication(struct json_writer *json,
                                const struct gt_communication_state *communication)
{
    json_open(json, "communication", '{');
    json_int(json, "pending", communication->pending);
    json_int(json, "completed", communication->completed);
    json_int(json, "failed", communication->failed);
    json_index(json, "last_success_age_ns", communication->last_success_age_ns);
    json_index(json, "latency_ns", communication->latency_ns);
    json_measured(json, "bytes_per_second", communication->bytes_per_second);
    json_close(json, '}');
}

static void write_machine(struct json_writer *json, const struct gt_machine_state *machine)
{
    json_open(json, "cpu", '{');
    json_measured(json, "used_share", machine->cpu_share);
    json_measured(json, "cores", machine->cpu_cores);
    json_measured(json, "process_cores", machine->process_cores);
    json_close(json, '}');

    json_open(json, "memory", '{');
    json_index(json, "used_bytes", machine->memory_used_bytes);
    json_index(json, "limit_bytes", machine->memory_limit_bytes);
    json_measured(json, "used_share", machine->memory_share);
    json_index(json, "resident_bytes", machine->resident_bytes);
    json_measured(json, "pressure_share", machine->memory_pressure_share);
    json_close(json, '}');

    json_open(json, "network", '{');
    json_measured(json, "received_bytes_per_second", machine->received_bytes_per_second);
    json_measured(json, "sent_bytes_per_second", machine->sent_bytes_per_second);
    json_close(json, '}');

    json_open(json, "disk", '{');
    json_measured(json, "read_bytes_per_second", machine->read_bytes_per_second);
    json_measured(json, "written_bytes_per_second", machine->written_bytes_per_second);
    json_close(json, '}');
}

static void write_gpu(struct json_writer *json, const struct gt_gpu_state *gpu)
{
    json_open(json, NULL, '{');
    write_text(json, "name", gpu->name);
    write_text(json, "id", gpu->id);
    json_measured(json, "used_share", gpu->used_share);
    json_index(json, "memory_used_bytes", gpu->memory_used_bytes);
    json_index(json, "memory_total_bytes", gpu->memory_total_bytes);
    json_index(json, "clock_mhz", gpu->clock_mhz);
    json_index(json, "memory_clock_mhz", gpu->memory_clock_mhz);
    json_index(json, "temperature_celsius", gpu->temperature_celsius);
    if (gpu->throttled_by >= 0) {
        json_open(json, "throttled_by", '[');
        for (size_t bit = 0; bit < COUNT_OF(throttle_words); bit++)
            if (gpu->throttled_by >> bit & 1)
                json_string(json, NULL, throttle_words[bit]);
        json_close(json, ']');
    }
    json_index(json, "ecc_corrected", gpu->ecc_corrected);
    json_index(json, "ecc_uncorrected", gpu->ecc_uncorrected);
    json_close(json, '}');
}

static void write_aged(struct json_writer *json, const char *key, const char *text_key,
                       const struct gt_aged_text *texts, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        json_string(json, text_key, texts[i].text);
        json_int(json, "age_ns", texts[i].age_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_state(struct json_writer *json, const struct gt_state *state)
{
    json_int(json, "time_ns", state->time_ns);
    json_index(json, "interval_ns", state->machine.interval_ns);
    write_group(json, &state->group);
    write_communication(json, &state->communication);
    write_machine(json, &state->machine);

    json_open(json, "gpus", '[');
    for (size_t i = 0; i < state->gpu_count; i++)
        write_gpu(json, &state->gpus[i]);
    json_close(json, ']');

    json_bool(json, "persistent_kernel", state->persistent_kernel);
    json_uint(json, "active_operation_count", state->operation_count);
    write_aged(json, "active_operations", "name", state->operations,
               MIN(state->operation_count, GT_STATE_OPERATIONS));
    write_aged(json, "recent_errors", "message", state->errors, state->error_count);
}

static void write_diagnostic(struct json_writer *json, const struct gt_diagnostic *result)
{
    json_string(json, "name", result->name);
    json_int(json, "time_ns", result->time_ns);
    json_bool(json, "passed", result->passed);
    json_bool(json, "measured", result->measured);
    json_string(json, "severity", level_words[result->severity]);
    json_string(json, "message", result->message);
    write_text(json, "remedy", result->remedy);

    json_open(json, "data", '{');
    for (size_t i = 0; i < result->data_count; i++)
        if (isfinite(result->data[i].value))
            json_double(json, result->data[i].key, result->data[i].value);
    json_close(json, '}');
}

void health_post_state(const struct gt_state *state)
{
    struct json_line line;
    if (json_line_open(&line)) {
        write_state(&line.json, state);
        json_line_post(&line, NOTE_STATE);
    }
}

void health_post_diagnostic(const struct gt_diagnostic *result)
{
    struct json_line line;
    if (json_line_open(&line)) {
        write_diagnostic(&line.json, result);
        json_line_post(&line, NOTE_DIAGNOSTIC);
    }
}

static void write_figures(struct json_writer *json, const char *key, struct health_figures figures)
{
    json_open(json, key, '{');
    for (size_t i = 0; figures.rows[i].name; i++)
        if (figures.rows[i].word)
            json_string(json, figures.rows[i].name, figures.rows[i].word);
        else
            json_double(json, figures.rows[i].name, figures.rows[i].value);
    json_close(json, '}');
}

/* The oldest first, as in the JSON report. */
static void write_history(struct json_writer *json, const gt_health *health)
{
    json_open(json, "states", '[');
    for (size_t back = MIN(health->history.counters.states, HEALTH_STATES); back-- > 0;) {
        json_open(json, NULL, '{');
        write_state(json, gt_health_state(health, back));
        json_close(json, '}');
    }
    json_close(json, ']');

    json_open(json, "diagnostics", '[');
    for (size_t back = MIN(health->history.counters.diagnostics, HEALTH_DIAGNOSTICS); back-- > 0;) {
        json_open(json, NULL, '{');
        write_diagnostic(json, gt_health_diagnostic(health, back));
        json_close(json, '}');
    }
    json_close(json, ']');
}

gt_status gt_health_write_json(const gt_health *health, FILE *out)
{
    if (!health || !out)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the health or the stream is NULL");

    struct json_writer *json = &(struct json_writer){.out = out};
    json_open(json, NULL, '{');
    json_int(json, "schema", 1);
    json_int(json, "rank", health->settings.rank);
    json_int(json, "time_ns", health->time_ns);
    json_bool(json, "running", health->running);
    write_figures(json, "settings", health_settings_of(health));
    write_figures(json, "counters", health_counters_of(health));
    write_history(json, health);
    monitor_rows_json(json, "active", health->active);
    monitor_rows_json(json, "operations", health->operations);
    monitor_rows_json(json, "alerts", health->alerts);
    monitor_rows_json(json, "log", health->log);
    report_notes_json_of(health->snapshot, NOTE_DUMP, json);
    json_close(json, '}');
    return report_finish(out);
}
