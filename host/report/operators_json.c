/* Writes the operators as JSON, and each rank's idle gaps, memory and sequences of small kernels.
 */
#include "report/sections.h"

enum { MAX_SHAPES = 100 };

static const char *const idle_cause_words[IDLE_CAUSES] = {"host", "queued", "unknown",
                                                          "unrecorded"};

static void write_time(struct json_writer *json, const struct operator_time *time)
{
    json_uint(json, "count", time->count);
    json_int(json, "self_gpu_ns", time->self_gpu_ns);
    json_int(json, "gpu_ns", time->gpu_ns);
    if (time->flops_ns == time->gpu_ns)
        report_json_positive(json, "flops", time->flops);
    if (time->bytes_ns == time->gpu_ns)
        report_json_positive(json, "bytes", time->bytes);
    report_json_positive(json, "flops_per_second", report_per_second(time->flops, time->flops_ns));
    report_json_positive(json, "bytes_per_second", report_per_second(time->bytes, time->bytes_ns));
}

void report_operators_json(const gt_snapshot *snapshot, struct json_writer *json)
{
    report_json_each (json, "operators", &snapshot->operators, const struct operator_total, row) {
        json_string(json, "name", row->name);
        json_string(json, "category", row->category);
        write_time(json, &row->time);
        if (!row->shapes)
            continue;

        struct vector shapes = {
            vector_at(&snapshot->operator_shapes, struct operator_total, row->first_shape),
            .count = MIN(row->shapes, MAX_SHAPES)};
        json_uint(json, "shape_count", row->shapes);
        report_json_each (json, "shapes", &shapes, const struct operator_total, shape) {
            json_string(json, "input_dims", shape->dims);
            json_string(json, "input_types", shape->types);
            write_time(json, &shape->time);
        }
    }
}

static void write_gaps(struct json_writer *json, const struct profile *profile)
{
    report_json_each (json, "idle_gaps", &profile->tables[PROFILE_GAPS], const struct gap_row,
                      row) {
        json_uint(json, "device", row->ordinal);
        json_int(json, "start_ns", row->start_ns);
        json_int(json, "duration_ns", row->duration_ns);
        json_string(json, "cause", idle_cause_words[row->cause]);
        json_string(json, "host_span", profile_text(profile, row->host.name));
        report_json_nonzero(json, "host_span_ns", (uint64_t)row->host.ns);
        json_string(json, "within", profile_text(profile, row->within));
        json_string(json, "next", profile_text(profile, row->next));
        json_string(json, "next_operator", profile_text(profile, row->next_operator));
        json_string(json, "stream", profile_text(profile, row->stream));
    }
    report_json_each (json, "idle_by_host_span", &profile->tables[PROFILE_IDLE_SPANS],
                      const struct named_time, row) {
        json_string(json, "name", profile_text(profile, row->name));
        json_int(json, "ns", row->ns);
    }
}

static void write_memory(struct json_writer *json, const struct profile *profile)
{
    report_json_each (json, "peak_memory", &profile->tables[PROFILE_MEMORY_PEAKS],
                      const struct memory_peak, row) {
        json_uint(json, "device", row->ordinal);
        json_int(json, "allocated_bytes", row->allocated_bytes);
        report_json_nonzero(json, "reserved_bytes", (uint64_t)row->reserved_bytes);
        json_int(json, "after_ns", row->time_ns - profile->figures.first_ns);
        json_index(json, "step", row->step);
        json_string(json, "operator", profile_text(profile, row->operator_name));
    }
}

static void write_names(struct json_writer *json, const char *key, const struct profile *profile,
                        const profile_name *names, uint64_t count)
{
    json_open(json, key, '[');
    for (uint64_t i = 0; i < MIN(count, SEQUENCE_NAMES); i++)
        json_string(json, NULL, text_or_empty(profile_text(profile, names[i])));
    json_close(json, ']');
}

static void write_small_kernels(struct json_writer *json, const struct profile *profile)
{
    report_json_each (json, "small_kernels", &profile->tables[PROFILE_SMALL_KERNELS],
                      const struct small_kernels, row) {
        json_uint(json, "length", row->length);
        json_uint(json, "repeats", row->repeats);
        json_int(json, "gpu_ns", row->gpu_ns);
        json_int(json, "gaps_ns", row->gaps_ns);
        json_bool(json, "in_graph", row->is_in_graph);
        write_names(json, "operators", profile, row->operators, row->length);
        write_names(json, "kernels", profile, row->kernels, row->length);
    }
}

void report_operators_json_of_rank(const struct rank_row *rank, struct json_writer *json)
{
    const struct profile *profile = &rank->profile;
    if (profile->tables[PROFILE_GAPS].count)
        write_gaps(json, profile);
    if (profile->tables[PROFILE_MEMORY_PEAKS].count)
        write_memory(json, profile);
    if (profile->tables[PROFILE_SMALL_KERNELS].count)
        write_small_kernels(json, profile);
}
