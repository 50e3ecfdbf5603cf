/* Writes the JSON report's collectives and stalls, which docs/collectives.md describes. */
#include "report/sections.h"

static void write_figures(struct json_writer *json, const struct gt_collective_statistics *row)
{
    json_string(json, "name", row->name);
    json_string(json, "category", row->category);
    json_uint(json, "count", row->count);
    json_uint(json, "timed", row->timed);
    report_json_nonzero(json, "bytes", row->bytes);
    if (row->timed)
        json_uint(json, "total_ns", row->total_ns);

    json_index(json, "queued_ns", row->queued_ns);
    json_index(json, "launch_ns", row->launch_ns);
    json_index(json, "wait_gpu_ns", row->wait_gpu_ns);
    json_index(json, "wait_peer_ns", row->wait_peer_ns);
    json_index(json, "wait_network_ns", row->wait_network_ns);
    report_json_nonzero(json, "network_steps", row->network_steps);
    report_json_positive(json, "algorithm_bytes_per_second", row->algorithm_bytes_per_second);
    report_json_positive(json, "bus_bytes_per_second", row->bus_bytes_per_second);
}

static void write_by_rank(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "collectives_by_rank", rows, const struct collective_row, row) {
        report_json_id(json, "communicator", row->communicator);
        json_uint(json, "communicator_rank", row->communicator_rank);
        json_int(json, "rank", row->rank);
        json_index(json, "peer", row->peer);
        write_figures(json, &row->figures);
    }
}

static void write_pairs(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "pairs", rows, const struct pair_row, row) {
        report_json_id(json, "communicator", row->communicator);
        json_index(json, "from", row->from);
        json_index(json, "to", row->to);
        json_uint(json, "sends", row->sends);
        json_uint(json, "receives", row->receives);
        json_index(json, "matched", row->matched);
        json_index(json, "send_ns", row->send_ns);
        json_index(json, "receive_ns", row->receive_ns);
    }
}

static void write_channels(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "channels", rows, const struct channel_row, row) {
        json_int(json, "rank", row->rank);
        json_string(json, "operation", row->operation);
        if (row->has_communicator)
            report_json_id(json, "communicator", row->communicator);
        json_uint(json, "channel", row->channel);
        json_string(json, "site", row->site);
        json_uint(json, "count", row->count);
        json_uint(json, "total_ns", row->total_ns);
    }
}

static void write_stalls(struct json_writer *json, const struct vector *rows)
{
    report_json_each (json, "stalls", rows, const struct stall_row, row) {
        json_int(json, "rank", row->rank);
        json_string(json, "transfer", row->transfer);
        json_string(json, "kernel", row->kernel);
        json_string(json, "site", row->site);
        json_uint(json, "count", row->count);
        json_uint(json, "bytes", row->bytes);
        json_uint(json, "transfer_ns", row->transfer_ns);
        json_uint(json, "stall_ns", row->stall_ns);
        json_uint(json, "worst_stall_ns", row->worst_ns);
    }
}

/* Returns the row after the communicator's last. */
static const struct member_row *write_communicator(struct json_writer *json,
                                                   const struct member_row *first,
                                                   const struct member_row *end)
{
    json_open(json, NULL, '{');
    report_json_id(json, "id", first->communicator);
    json_string(json, "name", first->name);
    json_index(json, "size", first->size ? (int64_t)first->size : -1);
    json_index(json, "nodes", first->nodes ? (int64_t)first->nodes : -1);

    json_open(json, "members", '[');
    const struct member_row *row = first;
    for (; row < end && row->communicator == first->communicator; row++) {
        json_open(json, NULL, '{');
        json_uint(json, "communicator_rank", row->communicator_rank);
        json_int(json, "rank", row->rank);
        json_string(json, "host", row->host);
        json_string(json, "gpu", row->gpu);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    return row;
}

void report_operations_json(const gt_snapshot *snapshot, struct json_writer *json)
{
    report_json_each (json, "collectives", &snapshot->collectives, const struct collective_row, row)
        write_figures(json, &row->figures);
    report_json_each (json, "collectives_by_size", &snapshot->collectives_by_size,
                      const struct collective_row, row) {
        json_uint(json, "up_to_bytes", row->up_to_bytes);
        write_figures(json, &row->figures);
    }
    if (!snapshot->has_breakdowns)
        return;

    write_by_rank(json, &snapshot->collectives_by_rank);
    write_pairs(json, &snapshot->pairs);
    write_channels(json, &snapshot->channels);
    write_stalls(json, &snapshot->stalls);

    const struct vector *members = &snapshot->members;
    json_open(json, "communicators", '[');
    for (const struct member_row *row = members->items;
         row && row < vector_at(members, struct member_row, members->count);)
        row = write_communicator(json, row, vector_at(members, struct member_row, members->count));
    json_close(json, ']');
}
