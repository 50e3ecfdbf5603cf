/* Writes a diagnosis as JSON. Fields may be added, but never changed or removed. */
#include "report/doctor/doctor.h"

enum { SCHEMA = 1 };

static const char *const liveness_words[LIVENESS_STATES] = {"missing", "running", "finished",
                                                            "killed", "died_first"};

static void write_set(struct json_writer *json, const char *key, const struct rank_set *set)
{
    struct buffer text = {0};
    json_string(json, key, rank_set_text(set, 0, &text));
    buffer_free(&text);
}

static void write_operation(struct json_writer *json, const char *key,
                            const struct named_operation *operation)
{
    if (!operation->function)
        return;

    json_open(json, key, '{');
    json_string(json, "name", operation->function);
    json_uint(json, "number", operation->number);
    report_json_id(json, "communicator", operation->communicator);
    json_string(json, "communicator_name", operation->communicator_name);
    json_close(json, '}');
}

static void write_remark(struct json_writer *json, const struct remark *remark)
{
    json_int(json, "rank", remark->rank);
    json_int(json, "time_ns", remark->time_ns);
    json_string(json, "name", remark->name);
    json_string(json, "severity", remark->severity);
    json_string(json, "message", remark->message);
    json_string(json, "remedy", remark->remedy);
}

static void write_places(struct json_writer *json, const struct table *places, bool open)
{
    json_open(json, open ? "open_spans" : "lanes_in_no_span", '[');
    table_each (places, const struct last_place, place) {
        if (place->key.is_open != open)
            continue;
        json_open(json, NULL, '{');
        json_string(json, open ? "name" : "last", place->key.name);
        json_string(json, "kernel", place->key.kernel);
        json_index(json, "lane", place->lane);
        json_string(json, "track", place->track);
        json_uint(json, "age_ns", place->ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_last_activity(struct json_writer *json, const gt_snapshot *snapshot,
                                const struct remarks *remarks, const struct rank_status *status)
{
    if (status->signal)
        json_uint(json, "signal", status->signal);

    struct last_places places;
    last_places_gather(&places, snapshot, status, false);
    write_places(json, &places.rows, true);
    write_places(json, &places.rows, false);
    last_places_free(&places);

    int64_t rank = doctor_process_rank(snapshot, status);
    json_open(json, "errors", '[');
    vector_each (&remarks->kinds[REMARK_ERROR], const struct remark, error) {
        if (error->rank != rank)
            continue;
        json_open(json, NULL, '{');
        write_remark(json, error);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_culprit(struct json_writer *json, const gt_snapshot *snapshot,
                          const struct remarks *remarks, const struct culprit *culprit)
{
    const struct rank_status *status = culprit->status;
    json_int(json, "rank", status->rank);
    json_string(json, "cause", blame_texts[culprit->cause].word);
    json_string(json, "state", liveness_words[status->liveness]);
    json_string(json, "host", status->host);
    json_string(json, "gpu", status->gpu);
    json_index(json, "pid", status->pid);
    json_string(json, "file", status->file);
    if (status->earlier_ns)
        json_int(json, "earlier_ns", status->earlier_ns);
    if (culprit->stuck) {
        json_string(json, "kernel", culprit->stuck->kernel);
        json_string(json, "site", culprit->stuck->site);
        json_index(json, "lane", culprit->stuck->lane);
    }

    write_operation(json, "last_finished", &status->last);
    write_operation(json, "waits_in", &status->wait);
    if (status->file)
        write_last_activity(json, snapshot, remarks, status);
    json_string(json, "remedy", blame_texts[culprit->cause].remedy);
}

static void write_link(struct json_writer *json, const struct rank_status *status)
{
    json_int(json, "rank", status->rank);
    write_operation(json, "waits_in", &status->wait);
    if (status->wait.function)
        json_int(json, "wait_ns", status->wait_ns);
}

static void write_group(struct json_writer *json, const struct rank_group *group)
{
    write_set(json, "ranks", &group->ranks);
    json_uint(json, "count", group->ranks.count);
    json_string(json, "state", liveness_words[group->key.liveness]);
    json_string(json, "cause", blame_texts[group->key.cause].word);
    json_index(json, "depth", group->key.depth);
    if (!group->key.function)
        return;

    json_string(json, "operation", group->key.function);
    json_uint(json, "number", group->key.number);
    json_uint(json, "communicators", table_count(&group->communicators));
    json_int(json, "wait_ns", group->longest_ns);
    write_set(json, "waits_for", &group->awaited);
}

gt_status doctor_write_json(const struct diagnosis *diagnosis, FILE *out)
{
    struct remarks remarks;
    remarks_gather(&remarks, diagnosis->snapshot);

    struct json_writer *json = &(struct json_writer){.out = out};
    json_open(json, NULL, '{');
    json_int(json, "schema", SCHEMA);
    json_bool(json, "healthy", !diagnosis->findings.count);
    report_json_findings(json, &diagnosis->findings);
    report_json_each (json, "culprits", &diagnosis->culprits, const struct culprit, culprit)
        write_culprit(json, diagnosis->snapshot, &remarks, culprit);
    report_json_each (json, "killed", &diagnosis->killed, const struct rank_status *, status) {
        json_int(json, "rank", (*status)->rank);
        json_index(json, "pid", (*status)->pid);
        write_last_activity(json, diagnosis->snapshot, &remarks, *status);
    }
    report_json_each (json, "chain", &diagnosis->chain, const struct rank_status *, link)
        write_link(json, *link);
    report_json_each (json, "groups", &diagnosis->groups, const struct rank_group *, group)
        write_group(json, *group);

    json_int(json, "size", diagnosis->snapshot->statuses.job_size);
    write_set(json, "missing", &diagnosis->missing);
    write_set(json, "died_first", &diagnosis->died_first);
    report_json_each (json, "diagnostics", &remarks.kinds[REMARK_DIAGNOSTIC], struct remark, remark)
        write_remark(json, remark);
    report_json_each (json, "alerts", &remarks.kinds[REMARK_ALERT], struct remark, remark)
        write_remark(json, remark);
    json_close(json, '}');

    remarks_free(&remarks);
    return report_finish(out);
}
