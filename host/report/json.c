/* Writes the JSON report, which docs/report.md describes. Fields are only ever added. */
#include "event/words.h"
#include "report/sections.h"

enum { SCHEMA = 1 };

static void write_key(struct json_writer *json, const struct gt_statistics *row, gt_table table)
{
    json_string(json, "name", row->name);
    json_string(json, "kind", row->kind);
    json_string(json, "kernel", row->kernel);
    json_string(json, "category", row->category);
    json_string(json, "type", row->type);
    json_string(json, "direction", row->direction);
    if (table == GT_BY_SITE) {
        json_string(json, "file", row->file);
        report_json_nonzero(json, "line", row->line);
    }

    if (row->other_values)
        json_bool(json, "other_values", true);
    else if (table == GT_BY_VALUE || table == GT_MESSAGE_LATENCY_BY_PRIORITY)
        json_uint(json, table == GT_BY_VALUE ? "value" : "priority", row->value);
    else if (table == GT_TRANSFERS_BY_SIZE)
        json_uint(json, "up_to_bytes", row->value);

    json_index(json, "rank", row->rank);
    json_index(json, "device", row->device);
    json_index(json, "tap", row->tap);
    json_index(json, "lane", row->lane);
    json_index(json, "block", row->block);
    json_index(json, "thread", row->thread);
    json_index(json, "sm", row->sm);
    json_string(json, "role", row->role);
    if (table == GT_BY_LANE)
        json_uint(json, "claims", row->claims);
}

static void write_figures(struct json_writer *json, const struct gt_statistics *row, bool live)
{
    json_uint(json, "count", row->count);
    if (!live)
        json_uint(json, "recorded", row->recorded);
    json_uint(json, "failures", row->failures);
    json_uint(json, "total_ns", row->total_ns);
    json_uint(json, "min_ns", row->min_ns);
    json_uint(json, "max_ns", row->max_ns);
    json_double(json, "mean_ns", row->mean_ns);
    json_double(json, "stddev_ns", row->stddev_ns);
    json_uint(json, "p50_ns", row->p50_ns);
    json_uint(json, "p90_ns", row->p90_ns);
    json_uint(json, "p99_ns", row->p99_ns);
    json_uint(json, "p999_ns", row->p999_ns);

    if (row->has_self_time) {
        json_string(json, "class", site_class_words[row->site_class]);
        json_uint(json, "self_ns", row->self_ns);
    }
    if (row->failures)
        json_uint(json, "failed_ns", row->failed_ns);
    if (row->has_wall_share)
        json_double(json, "wall_share", row->wall_share);
    report_json_nonzero(json, "bytes", row->bytes);
    report_json_positive(json, "bytes_per_second", row->bytes_per_second);
    report_json_positive(json, "flops", row->flops);
    report_json_positive(json, "flops_per_second", row->flops_per_second);
    report_json_positive(json, "device_bytes_per_second", row->device_bytes_per_second);
    report_json_positive(json, "device_flops_per_second", row->device_flops_per_second);
    report_json_positive(json, "peak_bytes_share", row->peak_bytes_share);
    report_json_positive(json, "peak_flops_share", row->peak_flops_share);
    report_json_nonzero(json, "cycles", row->cycles);
    if (row->below_timer_step)
        json_bool(json, "below_timer_step", true);
    if (row->accumulated) {
        json_bool(json, "accumulated", true);
        json_uint(json, "records", row->records);
    }
}

static void write_table(struct json_writer *json, const char *key, const gt_snapshot *snapshot,
                        gt_table table)
{
    report_json_each (json, key, &snapshot->tables[table], const struct statistics_row, entry) {
        write_key(json, &entry->row, table);
        write_figures(json, &entry->row, snapshot->live);
    }
}

static void write_instances(struct json_writer *json, const char *key, const struct vector *rows,
                            const char *duration_key)
{
    report_json_each (json, key, rows, const struct gt_instance, row) {
        json_string(json, "name", row->name);
        json_string(json, "kind", row->kind);
        json_string(json, "kernel", row->kernel);
        json_int(json, "rank", row->rank);
        json_index(json, "lane", row->lane);
        json_index(json, "block", row->block);
        json_index(json, "sm", row->sm);
        json_string(json, "track", row->track);
        json_int(json, "start_ns", row->start_ns);
        json_uint(json, duration_key, row->duration_ns);
        report_json_nonzero(json, "stuck_ns", row->stuck_ns);
        if (row->has_value)
            json_uint(json, "value", row->value);
    }
}

static void write_counters(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "counters", rows, const struct gt_counter, row) {
        json_string(json, "name", row->name);
        json_string(json, "kind", row->kind);
        json_string(json, "kernel", row->kernel);
        json_uint(json, "count", row->count);
        report_json_nonzero(json, "bytes", row->bytes);

        if (row->kind == kind_words[EVENT_COUNTER]) {
            json_int(json, "min", row->min);
            json_int(json, "max", row->max);
            json_double(json, "mean", row->mean);
            json_int(json, "last", row->last);
        }
    }
}

static void write_clock(struct json_writer *json, const struct alignment *alignment)
{
    json_open(json, "clock", '{');
    json_string(json, "source", alignment->source == CLOCK_FROM_MPI ? "mpi" : "collectives");
    json_int(json, "offset_ns", alignment->latest.offset_ns);
    json_int(json, "error_ns", alignment->latest.error_ns);
    json_close(json, '}');
}

static void write_ranks(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "ranks", rows, const struct rank_row, row) {
        json_int(json, "rank", row->process.rank);
        json_string(json, "file", row->process.file);
        json_string(json, "host", row->process.host);
        json_index(json, "pid", row->process.pid);
        json_string(json, "program", row->process.program);
        json_string(json, "job", row->process.job);
        json_string(json, "settings", row->process.settings);
        if (row->process.file)
            json_bool(json, "complete", !row->process.unfinished);
        if (row->process.signal)
            json_uint(json, "signal", row->process.signal);
        if (row->process.alignment.source)
            write_clock(json, &row->process.alignment);
        import_repairs_write_json(&row->process.import, json);
        report_time_json_of_rank(row, json);
    }
}

static void write_devices(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "devices", rows, const struct gt_device_info, row) {
        json_int(json, "rank", row->rank);
        json_string(json, "backend", row->backend);
        json_int(json, "device", row->ordinal);
        json_string(json, "name", row->name);
        json_string(json, "uuid", row->uuid);
        json_string(json, "pci_address", row->pci_address);
        json_index(json, "timer_step_ns", row->timer_step_ns);
        json_index(json, "clock_error_ns", row->clock_error_ns);
        json_index(json, "worst_clock_error_ns", row->worst_clock_error_ns);
        json_uint(json, "clock_resets", row->clock_resets);
    }
}

void report_json_findings(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "findings", rows, const struct gt_finding, row) {
        json_string(json, "id", row->id);
        json_string(json, "severity", row->severity);
        json_string(json, "category", row->category);
        json_index(json, "rank", row->rank);
        report_json_nonzero(json, "ranks", row->ranks);
        json_string(json, "kernel", row->kernel);
        json_string(json, "site", row->site);
        json_index(json, "lane", row->lane);
        json_index(json, "channel", row->channel);
        json_string(json, "host", row->host);
        json_string(json, "gpu", row->gpu);
        json_uint(json, "cost_ns", row->cost_ns);
        report_json_positive(json, "share", row->share);
        json_string(json, "evidence", row->evidence);
        json_string(json, "advice", row->advice);
    }
}

gt_status gt_snapshot_write_json(const gt_snapshot *snapshot, FILE *out)
{
    if (!snapshot || !out)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the snapshot or the stream is NULL");

    struct json_writer *json = &(struct json_writer){.out = out};
    json_open(json, NULL, '{');
    json_int(json, "schema", SCHEMA);

    json_open(json, "loss", '{');
    for (int counter = 0; counter < LOSS_COUNTERS; counter++)
        json_uint(json, counter_words[counter], snapshot->trace_counters[counter]);
    json_close(json, '}');

    report_cost_json(snapshot, json);
    if (snapshot->summary.bottleneck)
        json_string(json, "bottleneck", snapshot->summary.bottleneck->id);
    report_json_findings(json, &snapshot->findings);
    write_ranks(json, &snapshot->ranks);
    write_devices(json, &snapshot->devices);
    report_time_json(snapshot, json);
    write_table(json, "types", snapshot, GT_BY_TYPE);
    write_table(json, "spans", snapshot, GT_BY_SITE);
    write_instances(json, "open_spans", &snapshot->open, "age_ns");
    report_operations_json(snapshot, json);
    write_table(json, "messages", snapshot, GT_MESSAGE_LATENCY);
    write_counters(json, &snapshot->counters);
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
        report_notes_json_of(snapshot, kind, json);
    write_instances(json, "slowest", &snapshot->slowest, "duration_ns");

    if (snapshot->has_breakdowns) {
        write_table(json, "transfers_by_size", snapshot, GT_TRANSFERS_BY_SIZE);
        write_table(json, "spans_by_value", snapshot, GT_BY_VALUE);
        write_table(json, "spans_by_lane", snapshot, GT_BY_LANE);
        write_table(json, "spans_by_sm", snapshot, GT_BY_SM);
        write_table(json, "messages_by_priority", snapshot, GT_MESSAGE_LATENCY_BY_PRIORITY);
    }
    json_close(json, '}');
    return report_finish(out);
}
