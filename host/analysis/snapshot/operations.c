/* Copies the sums of collectives and transfers into a snapshot's rows. */
#include "analysis/snapshot/snapshot.h"

static int64_t measured_ns(struct measured measured)
{
    return measured.any ? saturate(measured.total_ns) : -1;
}

static struct collective_row row_of(gt_snapshot *snapshot, const char *name, const char *category,
                                    const struct totals *totals)
{
    double seconds = (double)(totals->total_ns - totals->unsized_ns) / 1e9;
    struct collective_row row = {.rank = -1, .peer = -1};
    row.figures = (struct gt_collective_statistics){
        .name = snapshot_name(snapshot, name),
        .category = snapshot_name(snapshot, category),
        .count = totals->count,
        .timed = totals->timed,
        .bytes = totals->bytes,
        .total_ns = totals->total_ns,
        .queued_ns = measured_ns(totals->queued),
        .launch_ns = measured_ns(totals->launch),
        .wait_gpu_ns = measured_ns(totals->waits[WAIT_GPU]),
        .wait_peer_ns = measured_ns(totals->waits[WAIT_PEER]),
        .wait_network_ns = measured_ns(totals->waits[WAIT_NETWORK]),
        .network_steps = totals->network_steps,
        .algorithm_bytes_per_second = seconds > 0 ? totals->timed_bytes / seconds : 0,
        .bus_bytes_per_second =
            seconds > 0 && !totals->lacks_bus_bytes ? totals->bus_bytes / seconds : 0,
    };
    return row;
}

void snapshot_copy_collectives(gt_snapshot *snapshot, const struct operations *operations)
{
    struct table functions = {0};
    table_each (&operations->sizes, const struct size_row, size) {
        struct collective_row row =
            row_of(snapshot, size->key.name, size->key.category, &size->totals);
        row.up_to_bytes = size->key.up_to_bytes;
        snapshot_add(snapshot, &snapshot->collectives_by_size, row);

        struct size_key key = {size->key.name, size->key.category, 0};
        if (size->of_kernels && key.category)
            key = (struct size_key){.name = key.category};
        struct size_row *sum = snapshot_intern(snapshot, &functions, key, struct size_row);
        if (sum)
            totals_merge(&sum->totals, &size->totals);
    }

    table_each (&functions, const struct size_row, sum) {
        struct collective_row row =
            row_of(snapshot, sum->key.name, sum->key.category, &sum->totals);
        snapshot_add(snapshot, &snapshot->collectives, row);
    }
    table_free(&functions);
}

/* Adds one row for a sender and receiver, from the sender's side unless it has sent nothing. */
static void copy_pair(gt_snapshot *snapshot, const struct ranks *ranks,
                      const struct communicator *communicator, const struct rank *rank,
                      const struct collective_sequence *calls)
{
    const struct rank *peer = communicator_rank(communicator, calls->key.peer);
    const struct collective_sequence *other = peer ? rank_match(ranks, peer, rank, calls) : NULL;
    other = other && other->key.peer >= 0 ? other : NULL;
    bool sends = strcmp(calls->function->name, "Send") == 0;
    if (!sends && other)
        return;

    const struct totals *none = &(struct totals){0};
    const struct totals *sent = sends ? &calls->totals : none;
    const struct totals *received = !sends ? &calls->totals : other ? &other->totals : none;
    int64_t peer_rank = peer ? peer->global : -1;
    bool is_countable = !calls->has_unnumbered && !(other && other->has_unnumbered);
    uint64_t matched = other ? MIN(calls->history.added, other->history.added) : 0;
    struct pair_row row = {
        .communicator = communicator->id,
        .from = sends ? rank->global : peer_rank,
        .to = sends ? peer_rank : rank->global,
        .sends = sent->count,
        .receives = received->count,
        .matched = is_countable ? (int64_t)matched : -1,
        .send_ns = sent->timed ? (int64_t)sent->total_ns : -1,
        .receive_ns = received->timed ? (int64_t)received->total_ns : -1,
    };
    snapshot_add(snapshot, &snapshot->pairs, row);
}

static void copy_communicator(gt_snapshot *snapshot, const struct ranks *ranks,
                              const struct communicator *communicator)
{
    communicator_each (communicator, rank) {
        struct member_row member = {communicator->id,
                                    snapshot_name(snapshot, communicator->name),
                                    communicator->size,
                                    communicator->nodes,
                                    rank->member->key.rank,
                                    rank->global,
                                    snapshot_name(snapshot, rank->process->host),
                                    snapshot_name_gpu(snapshot, rank)};
        snapshot_add(snapshot, &snapshot->members, member);

        rank_each_sequence (rank, calls) {
            struct collective_row row =
                row_of(snapshot, calls->key.name, calls->key.category, &calls->totals);
            row.communicator = communicator->id;
            row.communicator_rank = rank->member->key.rank;
            row.rank = rank->global;
            row.peer = calls->key.peer;
            if (calls->totals.count)
                snapshot_add(snapshot, &snapshot->collectives_by_rank, row);
            if (calls->function->counterpart && calls->key.peer >= 0)
                copy_pair(snapshot, ranks, communicator, rank, calls);
        }
    }
}

static void copy_part(gt_snapshot *snapshot, const struct ranks *ranks, const struct part_row *part)
{
    const struct catalog *catalog = ranks->operations->catalog;
    const struct site *site = catalog_site(catalog, part->key.site);
    const struct rank *rank = ranks_of_member(ranks, part->key.member);
    int64_t global = rank ? rank->global : catalog_process(catalog, part->key.process)->rank;
    const char *name = snapshot_name(snapshot, part->key.name);
    const char *site_name = site ? snapshot_name(snapshot, site->name) : NULL;

    if (site && part->key.channel == NONE && !rank) {
        struct stall_row row = {
            part->key.process, global,        name,        snapshot_name(snapshot, site->group),
            site_name,         part->count,   part->bytes, part->transfer_ns,
            part->total_ns,    part->worst_ns};
        snapshot_add(snapshot, &snapshot->stalls, row);
    } else {
        struct channel_row row = {global,
                                  name,
                                  rank != NULL,
                                  rank ? rank->member->key.communicator : 0,
                                  part->key.channel,
                                  site_name,
                                  part->count,
                                  part->total_ns};
        snapshot_add(snapshot, &snapshot->channels, row);
    }
}

void snapshot_copy_communicators(gt_snapshot *snapshot, const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator)
        copy_communicator(snapshot, ranks, communicator);
    table_each (&ranks->operations->parts, const struct part_row, part)
        copy_part(snapshot, ranks, part);
}
