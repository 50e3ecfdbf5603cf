/* Writes a gt_health as JSON, with the members that docs/monitor.md lists. */
#include "event/note/fields.h"
#include "monitor/health/health.h"
#include "report/sections.h"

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

/* Writes the states and the diagnostics' results, the oldest first, as the JSON report does. */
static void write_history(struct json_writer *json, const gt_health *health)
{
    json_open(json, "states", '[');
    for (size_t back = MIN(health->history.counters.states, HEALTH_STATES); back-- > 0;) {
        struct state_note state = state_note_of(gt_health_state(health, back));
        fields_write_item(json, note_types[NOTE_STATE].fields, &state);
    }
    json_close(json, ']');

    json_open(json, "diagnostics", '[');
    for (size_t back = MIN(health->history.counters.diagnostics, HEALTH_DIAGNOSTICS); back-- > 0;) {
        struct diagnostic_note result = diagnostic_note_of(gt_health_diagnostic(health, back));
        fields_write_item(json, note_types[NOTE_DIAGNOSTIC].fields, &result);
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
    rows_write_json(json, "active", health->active);
    rows_write_json(json, "operations", health->operations);
    rows_write_json(json, "alerts", health->alerts);
    rows_write_json(json, "log", health->log);
    report_notes_json_of(health->snapshot, NOTE_DUMP, json);
    json_close(json, '}');
    return report_finish(out);
}
