/* Writes the cost of tracing and its warnings, as text and as JSON. */
#include "report/sections.h"

enum { WARNINGS_SHOWN = 3 };

void report_cost_warnings_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    size_t count = snapshot->warnings.count;
    size_t shown = top ? MIN(count, WARNINGS_SHOWN) : count;
    for (size_t i = 0; i < shown; i++) {
        const struct gt_warning *warning = gt_snapshot_warning(snapshot, i);
        report_paragraph(out, 0, "Warning: %s %s", warning->evidence, warning->advice);
        fputc('\n', out);
    }
    if (shown < count)
        fprintf(out, "More such warnings, which --all shows: %zu\n\n", count - shown);
}

static struct short_text text_of_rate(double per_second)
{
    return text_of_count((uint64_t)saturate(per_second + 0.5));
}

static void write_records(const struct gt_cost *cost, FILE *out)
{
    fprintf(out, "  %s record%s from lanes", text_of_count(cost->records).text,
            plural(cost->records));
    if (cost->records_per_second > 0)
        fprintf(out, ", %s a second", text_of_rate(cost->records_per_second).text);
    fputc('\n', out);

    if (cost->busiest_lane_spans_per_second > 0)
        fprintf(out, "  %s spans a second on the busiest lane\n",
                text_of_rate(cost->busiest_lane_spans_per_second).text);
}

static void write_draining(const gt_snapshot *snapshot, const struct gt_cost *cost, FILE *out)
{
    fprintf(out, "  %s of draining on the host", text_of_ns((double)cost->drain_ns).text);
    if (cost->drain_cores > 0)
        fprintf(out, ", %.*f%% of a core%s", cost->drain_cores < 0.001 ? 3 : 1,
                100 * cost->drain_cores, snapshot->ranks.count > 1 ? " for each rank" : "");
    if (cost->shared_drain_ns)
        fprintf(out, "; %s of it on extra threads", text_of_ns((double)cost->shared_drain_ns).text);
    fputc('\n', out);
}

void report_cost_text(const gt_snapshot *snapshot, FILE *out)
{
    const struct gt_cost *cost = snapshot->summary.cost;
    if (!cost)
        return;

    fprintf(out, "\nCost of tracing%s\n",
            window_is_set(&snapshot->window) ? ", with counts of the whole run" : "");
    write_records(cost, out);
    fprintf(out, "  %s lane opening%s, %s refill%s, %s wait%s for room\n",
            text_of_count(cost->claims).text, plural(cost->claims),
            text_of_count(cost->refills).text, plural(cost->refills),
            text_of_count(cost->waits).text, plural(cost->waits));
    if (cost->drain_ns)
        write_draining(snapshot, cost, out);
}

static void write_warnings(const struct vector *warnings, struct json_writer *json)
{
    report_json_each (json, "warnings", warnings, const struct gt_warning, warning) {
        json_string(json, "id", warning->id);
        json_string(json, "kernel", warning->kernel);
        json_string(json, "site", warning->site);
        json_string(json, "evidence", warning->evidence);
        json_string(json, "advice", warning->advice);
    }
}

void report_cost_json(const gt_snapshot *snapshot, struct json_writer *json)
{
    if (snapshot->warnings.count)
        write_warnings(&snapshot->warnings, json);

    const struct gt_cost *cost = snapshot->summary.cost;
    if (!cost)
        return;

    json_open(json, "cost", '{');
    json_uint(json, "records", cost->records);
    report_json_positive(json, "records_per_second", cost->records_per_second);
    report_json_positive(json, "busiest_lane_spans_per_second",
                         cost->busiest_lane_spans_per_second);
    json_uint(json, "claims", cost->claims);
    json_uint(json, "refills", cost->refills);
    json_uint(json, "waits", cost->waits);
    if (cost->drain_ns) {
        json_uint(json, "drain_ns", cost->drain_ns);
        json_uint(json, "shared_drain_ns", cost->shared_drain_ns);
    }
    report_json_positive(json, "drain_cores", cost->drain_cores);
    json_close(json, '}');
}
