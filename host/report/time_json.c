/* Writes where the time goes as JSON: by rank, stream, step, kernel and critical path. */
#include "event/words.h"
#include "report/sections.h"

enum { MAX_PATH_ENTRIES = 1000 };

const char *const path_part_words[] = {"compute", "communication", "memory",          "host",
                                       "launch",  "gaps",          "synchronization", "messages",
                                       "untraced"};

static void write_gpu_time(struct json_writer *json, const struct gt_gpu_time *gpu)
{
    json_uint(json, "kernels", gpu->kernels);
    json_int(json, "span_ns", gpu->span_ns);
    json_int(json, "busy_ns", gpu->busy_ns);
    json_int(json, "idle_ns", gpu->idle_ns);
    json_int(json, "compute_ns", gpu->compute_ns);
    json_int(json, "communication_ns", gpu->communication_ns);
    json_int(json, "memory_ns", gpu->memory_ns);
    json_int(json, "exposed_communication_ns", gpu->exposed_communication_ns);
}

static void write_gpu(struct json_writer *json, const struct gt_gpu_time *gpu)
{
    json_open(json, "gpu", '{');
    write_gpu_time(json, gpu);
    json_close(json, '}');
}

static void write_idle(struct json_writer *json, const struct gt_idle_time *idle)
{
    json_open(json, "idle", '{');
    json_int(json, "host_ns", idle->host_ns);
    json_int(json, "stream_ns", idle->stream_ns);
    json_int(json, "gaps_ns", idle->gaps_ns);
    json_int(json, "unknown_ns", idle->unknown_ns);
    json_close(json, '}');
}

static void write_launch_delay(struct json_writer *json, const struct gt_launch_delay *delay)
{
    json_open(json, "launch_delay", '{');
    json_uint(json, "count", delay->count);
    json_double(json, "mean_ns", delay->mean_ns);
    json_int(json, "p50_ns", delay->p50_ns);
    json_int(json, "p99_ns", delay->p99_ns);
    json_int(json, "max_ns", delay->max_ns);
    json_close(json, '}');
}

static void write_gpus(struct json_writer *json, const struct profile *profile)
{
    report_json_each (json, "gpus", &profile->tables[PROFILE_GPUS], const struct gpu_row, row) {
        json_uint(json, "device", row->ordinal);
        write_gpu_time(json, &row->time);
        write_idle(json, &row->idle);
    }
}

static void write_streams(struct json_writer *json, const struct profile *profile)
{
    report_json_each (json, "streams", &profile->tables[PROFILE_STREAMS], const struct stream_row,
                      row) {
        json_string(json, "name", profile_text(profile, row->name));
        json_uint(json, "operations", row->operations);
        json_int(json, "busy_ns", row->busy_ns);
        write_idle(json, &row->idle);
    }
}

static void write_steps(struct json_writer *json, const struct profile *profile)
{
    json_uint(json, "step_count", profile->figures.steps);
    report_json_each (json, "steps", &profile->tables[PROFILE_STEPS], const struct step_row, row) {
        json_int(json, "step", row->number);
        json_int(json, "start_ns", row->start_ns);
        json_int(json, "duration_ns", row->duration_ns);
        if (profile->figures.has_gpu)
            write_gpu(json, &row->gpu);
    }
}

static void write_faults(struct json_writer *json, const struct profile_figures *figures)
{
    if (figures->missing.launches) {
        json_open(json, "missing_work", '{');
        json_uint(json, "launches", figures->missing.launches);
        json_uint(json, "graph_launches", figures->missing.graph_launches);
        json_uint(json, "partial_graphs", figures->missing.partial_graphs);
        json_uint(json, "of_launches", figures->missing.of_launches);
        json_int(json, "idle_ns", figures->missing.idle_ns);
        json_close(json, '}');
    }
    if (figures->clock.shift_ns || figures->clock.error_ns) {
        json_open(json, "gpu_clock", '{');
        json_int(json, "shift_ns", figures->clock.shift_ns);
        json_int(json, "error_ns", figures->clock.error_ns);
        json_close(json, '}');
    }
}

static void write_arrivals(struct json_writer *json, const struct arrivals *arrivals)
{
    json_open(json, "arrivals", '{');
    json_uint(json, "collectives", arrivals->collectives);
    json_uint(json, "came_last", arrivals->came_last);
    json_int(json, "others_waited_ns", arrivals->kept_waiting_ns);
    json_int(json, "started_late_ns", arrivals->started_late_ns);
    json_close(json, '}');
}

void report_time_json_of_rank(const struct rank_row *rank, struct json_writer *json)
{
    const struct profile *profile = &rank->profile;
    const struct profile_figures *figures = &profile->figures;
    if (figures->wall_ns)
        json_int(json, "wall_ns", figures->wall_ns);
    if (figures->timeline_ns != figures->wall_ns)
        json_int(json, "timeline_ns", figures->timeline_ns);
    if (figures->timeline != TIMELINE_WHOLE)
        json_string(json, "timeline",
                    figures->timeline == TIMELINE_SAMPLED ? "sampled" : "too_long");
    if (figures->trace_gaps_ns)
        json_int(json, "gpu_gaps_ns", figures->trace_gaps_ns);

    if (figures->has_gpu)
        write_gpu(json, &figures->gpu);
    if (figures->has_gpu && figures->gpu.span_ns) {
        write_gpus(json, profile);
        write_idle(json, &figures->idle);
        json_double(json, "efficiency", figures->efficiency);
        write_streams(json, profile);
    }
    if (rank->waited_for_ranks_ns)
        json_int(json, "waited_for_ranks_ns", rank->waited_for_ranks_ns);
    report_json_nonzero(json, "unmatched_collectives", rank->process.import.unmatched_collectives);
    if (rank->arrivals.collectives)
        write_arrivals(json, &rank->arrivals);
    write_faults(json, figures);
    if (figures->launch_delay.count)
        write_launch_delay(json, &figures->launch_delay);
    if (figures->steps)
        write_steps(json, profile);
}

static void write_kernels(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "kernels", rows, const struct kernel_row, row) {
        const struct gt_kernel_time *time = &row->time;
        json_string(json, "kernel", time->kernel);
        json_int(json, "rank", time->rank);
        json_uint(json, "lanes", time->lanes);
        json_int(json, "wall_ns", time->wall_ns);
        json_uint(json, "work_ns", time->work_ns);
        json_uint(json, "wait_ns", time->wait_ns);
        json_uint(json, "idle_ns", time->idle_ns);
        json_double(json, "efficiency", time->efficiency);
        report_json_positive(json, "lane_imbalance", time->lane_imbalance);
        report_json_positive(json, "sm_imbalance", time->sm_imbalance);
        report_limit_json_of_kernel(row, json);

        report_json_each (json, "stages", &row->stages, const struct stage_row, stage) {
            json_string(json, "name", stage->name);
            json_string(json, "class", site_class_words[stage->site_class]);
            json_uint(json, "self_ns", stage->self_ns);
            json_double(json, "share", stage_share(row, stage));
            if (row->limit.was_replayed)
                json_int(json, "critical_path_ns", saturate(stage->path_ns + stage->flight_ns));
            if (stage->is_serial)
                json_bool(json, "serial", true);
        }
    }
}

static void write_launches(struct json_writer *json, const struct rank_row *rank)
{
    const struct profile *profile = &rank->profile;
    vector_each (&profile->tables[PROFILE_LAUNCHES], const struct launch_row, row) {
        json_open(json, NULL, '{');
        json_string(json, "name", profile_text(profile, row->name));
        json_int(json, "rank", rank->process.rank);
        report_json_nonzero(json, "id", row->id);
        json_string(json, "stream", profile_text(profile, row->stream));
        json_int(json, "start_ns", row->start_ns);
        json_int(json, row->open ? "age_ns" : "duration_ns", row->duration_ns);
        json_string(json, "kernel", profile_text(profile, row->lanes_kernel));
        json_uint(json, "claims", row->claims);
        json_uint(json, "first_lane", row->first_lane);
        json_uint(json, "last_lane", row->last_lane);
        json_close(json, '}');
    }
}

static void write_path(struct json_writer *json, const gt_snapshot *snapshot)
{
    json_open(json, "critical_path", '{');
    json_int(json, "length_ns", snapshot->path_length_ns);
    json_open(json, "parts", '{');
    for (int part = 0; part < PATH_PARTS; part++)
        json_int(json, phrase_of("%s_ns", path_part_words[part]).text,
                 snapshot->path_parts_ns[part]);
    json_close(json, '}');

    struct vector longest = snapshot->path;
    longest.count = MIN(longest.count, MAX_PATH_ENTRIES);
    report_json_each (json, "ranks", &snapshot->path_ranks, const struct gt_path_entry, entry) {
        json_int(json, "rank", entry->rank);
        json_int(json, "ns", entry->ns);
    }
    report_json_each (json, "longest", &longest, const struct gt_path_entry, entry) {
        json_string(json, "name", entry->name);
        json_string(json, "part", path_part_words[entry->part]);
        json_int(json, "rank", entry->rank);
        json_int(json, "ns", entry->ns);
    }
    json_close(json, '}');
}

static void write_window(struct json_writer *json, const struct window *window)
{
    json_open(json, "window", '{');
    json_index(json, "from_ns", window->from_ns ? window->from_ns : -1);
    json_index(json, "to_ns", window->to_ns ? window->to_ns : -1);
    json_index(json, "first_step", (int64_t)(window->first_step - 1));
    json_index(json, "last_step", (int64_t)(window->last_step - 1));
    json_close(json, '}');
}

void report_time_json(const gt_snapshot *snapshot, struct json_writer *json)
{
    if (window_is_set(&snapshot->window))
        write_window(json, &snapshot->window);
    if (snapshot->path.count)
        write_path(json, snapshot);
    write_kernels(json, &snapshot->kernels);
    report_limit_json(snapshot, json);

    json_open(json, "launches", '[');
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        write_launches(json, rank);
    json_close(json, ']');
}
