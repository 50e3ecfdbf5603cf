/* Writes what limits each kernel as JSON: the estimates, the roles, and who waited for whom. */
#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"
#include "report/sections.h"

void report_limit_json_of_kernel(const struct kernel_row *kernel, struct json_writer *json)
{
    const struct limit *limit = &kernel->limit;
    char prediction[EVIDENCE_BYTES];
    if (!limit->kind)
        return;

    describe_prediction(kernel, prediction, sizeof prediction);
    json_string(json, "limiting_site", limit->stage);
    json_string(json, "prediction", prediction);
    json_string(json, "no_estimate", limit->no_estimate);
    json_int(json, "running_ns", saturate(limit->running_ns));
    report_json_positive(json, "replayed", limit->replayed_share);
    report_json_nonzero(json, "copy_flight_ns", (uint64_t)saturate(limit->flight_ns));
    report_json_nonzero(json, "copy_latency_ns", (uint64_t)saturate(limit->latency_ns));
}

static void write_what_ifs(const gt_snapshot *snapshot, struct json_writer *json)
{
    report_json_each (json, "what_if", &snapshot->what_ifs, const struct gt_what_if, row) {
        json_string(json, "kernel", row->kernel);
        json_int(json, "rank", row->rank);
        json_string(json, "site", row->site);
        json_string(json, "change", change_words[row->change]);
        json_double(json, "factor", row->factor);
        json_int(json, "gain_ns", row->gain_ns);
        json_bool(json, "at_most", row->at_most);
        json_bool(json, "advised", row->advised);
        json_string(json, "next_site", row->next_site);
        json_string(json, "next_change", row->next_site ? change_words[row->next_change] : NULL);
    }
}

static void write_roles(const gt_snapshot *snapshot, struct json_writer *json)
{
    report_json_each (json, "roles", &snapshot->roles, const struct role_row, row) {
        const struct gt_role_time *time = &row->time;
        json_string(json, "kernel", time->kernel);
        json_int(json, "rank", time->rank);
        json_string(json, "role", time->role);
        json_bool(json, "inferred", time->inferred);
        json_uint(json, "lanes", time->lanes);
        json_uint(json, "work_ns", time->work_ns);
        json_uint(json, "wait_ns", time->wait_ns);
        json_uint(json, "idle_ns", time->idle_ns);
        json_double(json, "utilization", time->utilization);
        json_double(json, "busiest_lane", time->busiest_lane);
    }
}

static void write_waits(const gt_snapshot *snapshot, struct json_writer *json)
{
    report_json_each (json, "waits", &snapshot->waits, const struct wait_row, row) {
        const struct gt_wait *wait = &row->wait;
        json_string(json, "kernel", wait->kernel);
        json_int(json, "rank", wait->rank);
        json_string(json, "role", wait->role);
        json_string(json, "site", wait->site);
        json_string(json, "cause", wait_cause_words[wait->cause]);
        json_string(json, "for_role", wait->for_role);
        json_string(json, "for_site", wait->for_site);
        report_json_nonzero(json, "depth", wait->cause == GT_WAIT_SLOT ? row->depth : 0);
        json_uint(json, "wait_ns", wait->wait_ns);
    }
}

void report_limit_json(const gt_snapshot *snapshot, struct json_writer *json)
{
    write_what_ifs(snapshot, json);
    write_roles(snapshot, json);
    write_waits(snapshot, json);
}
