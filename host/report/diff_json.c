/* Writes the JSON of `gputap diff` (see docs/diff.md). Its fields are only ever added. */
#include "report/diff.h"
#include "report/report.h"

enum { SCHEMA = 1 };

static const char *const measures[MEASURES] = {"typical", "mean"};
static const char *const sides[SIDES] = {"before", "after"};
static const char *const outcomes[OUTCOMES] = {"regression", "inconclusive", "no_regression"};
static const char *const doubts[DOUBTS] = {NULL,       "noise",     "few_spans",
                                           "work_mix", "uncounted", "cpu_waits"};

static void write_key(struct json_writer *json, const struct diff_key *key)
{
    json_string(json, "name", key->name);
    json_string(json, "kind", diff_kind_words[key->kind]);
    json_string(json, "kernel", key->group);
    report_json_nonzero(json, "up_to_bytes", key->up_to_bytes);
}

static void write_judgement(struct json_writer *json, const struct judgement *judged)
{
    json_string(json, "verdict", diff_verdict_words[judged->verdict]);
    json_bool(json, "regression", judged->regression);
    if (isfinite(expm1(judged->margin)))
        json_double(json, "noise", expm1(judged->margin));
    json_string(json, "doubt", doubts[judged->doubt]);
    report_json_nonzero(json, "runs_needed", judged->runs_needed);
}

static void write_side(struct json_writer *json, const struct diff *diff,
                       const struct change *change, enum side side)
{
    const struct span_block *whole = change_totals(change, side);
    if (whole->count == 0)
        return;

    json_open(json, sides[side], '{');
    json_uint(json, "count", saturate(round(change_count(diff, change, side))));
    json_uint(json, "total_ns", saturate(whole->total_ns / (double)diff->runs[side]));
    json_double(json, "mean_ns", change->shifts[MEASURE_MEAN].ns[side]);
    if (block_is_accumulated(whole))
        json_bool(json, "accumulated", true);
    else if (whole->log_count > 0)
        json_double(json, "typical_ns", exp(whole->logs / whole->log_count));
    json_close(json, '}');
}

static void write_change(struct json_writer *json, const struct diff *diff,
                         const struct change *change)
{
    write_key(json, &change->row->key);
    write_judgement(json, &change->judged);
    if (change->row->waits)
        json_bool(json, "waits", true);
    json_double(json, "share", change->share);
    json_int(json, "cost_ns", llround(CLAMP(change_cost_ns(change), -0x1p62, 0x1p62)));

    if (change_is_in_both(change)) {
        json_string(json, "measure", measures[change->measure]);
        json_double(json, "change", expm1(change->shifts[change->measure].size));
    }
    write_side(json, diff, change, BEFORE);
    write_side(json, diff, change, AFTER);
}

static void write_end_to_end(struct json_writer *json, const struct diff *diff,
                             const struct end_to_end *time)
{
    bool is_step = end_to_end_is_step(time);
    json_string(json, "name", is_step ? time->unit->key.name : time->unit->key.group);
    json_string(json, "kind", is_step ? "step" : "kernel");
    json_string(json, "unit", time->unit->key.name);
    write_judgement(json, &time->judged);
    json_string(json, "measure", measures[time->measure]);
    json_double(json, "change", expm1(time->shift.size));

    for (enum side side = BEFORE; side < SIDES; side++) {
        json_open(json, sides[side], '{');
        json_uint(json, "count", saturate(round(time->units[side] / (double)diff->runs[side])));
        json_double(json, "time_ns", time->shift.ns[side]);
        json_close(json, '}');
    }

    const struct change *causes[MAX_CAUSES];
    size_t count = diff_causes(diff, time, causes);
    json_open(json, "causes", '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        write_key(json, &causes[i]->row->key);
        json_double(json, "added_ns", causes[i]->added_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

gt_status diff_write_json(const struct diff *diff, FILE *out)
{
    struct buffer summary = {0};
    diff_describe(diff, &summary);
    if (summary.failed) {
        buffer_free(&summary);
        return FAIL_NO_MEMORY();
    }

    struct json_writer *json = &(struct json_writer){.out = out};
    json_open(json, NULL, '{');
    json_int(json, "schema", SCHEMA);
    json_string(json, "outcome", outcomes[diff->outcome]);
    json_string(json, "summary", buffer_text(&summary));
    json_uint(json, "regressions", diff->regressions);
    report_json_positive(json, "unexplained_change", expm1(diff->unexplained));
    json_double(json, "threshold", diff->options.threshold);
    json_double(json, "host_threshold", diff->options.host_threshold);
    json_double(json, "min_share", diff->options.min_share);
    report_json_positive(json, "cpu_waiting_before", diff->cpu_waiting[BEFORE]);
    report_json_positive(json, "cpu_waiting_after", diff->cpu_waiting[AFTER]);
    json_uint(json, "runs_before", diff->runs[BEFORE]);
    json_uint(json, "runs_after", diff->runs[AFTER]);
    report_json_each (json, "end_to_end", &diff->end_to_end, const struct end_to_end, time)
        write_end_to_end(json, diff, time);
    report_json_each (json, "rows", &diff->changes, const struct change, change)
        write_change(json, diff, change);
    json_close(json, '}');

    buffer_free(&summary);
    return report_finish(out);
}
