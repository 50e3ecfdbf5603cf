/* The `slow_channel` finding: one channel keeps taking longer than the others beside it. */
#include <inttypes.h>

#include "analysis/findings/findings.h"

/* A channel is slow if it steadily takes longer than the others by this share of their time. */
static const double MIN_SHARE = 0.05;

/* The sums for one channel, either on one rank or over all of a communicator's ranks. */
struct channel {
    struct channel_key {
        uint64_t owner; /* the member, or the communicator */
        uint64_t number;
    } key;
    struct paired_difference difference;
    size_t ranks;
    size_t slow_ranks;
    const struct rank *slowest;
    double slowest_ns;
};

static struct channel *channel_of(gt_snapshot *snapshot, struct table *table, uint64_t owner,
                                  uint64_t number)
{
    struct channel_key key = {owner, number};
    return snapshot_intern(snapshot, table, key, struct channel);
}

/* In a ring, a slow link slows its channel on every rank, so one is blamed only if few show it. */
static void report(gt_snapshot *snapshot, const char *id, const struct channel *channel)
{
    const struct paired_difference *difference = &channel->difference;
    bool is_local = 2 * channel->slow_ranks <= channel->ranks || channel->ranks == 1;
    struct gt_finding finding = findings_blame(snapshot, id, is_local ? channel->slowest : NULL);
    finding.channel = (int64_t)channel->key.number;
    finding.cost_ns = saturate(difference->total_ns / (double)channel->slow_ranks);
    finding.advice =
        "Check the links that this channel uses: NCCL_DEBUG=INFO lists them. Look for a "
        "degraded or shared NVLink, NIC or switch port. With network steps in "
        "NCCL_PROFILE_EVENT_MASK, the timeline shows where it waits.";

    findings_add(
        snapshot, finding,
        "Channel %" PRIu64 " of communicator %" PRIx64 " took %.0f%% longer than the other "
        "channels, %s a collective, on %zu of %zu ranks. The worst is %s.",
        channel->key.number, channel->key.owner, 100 * difference->total_ns / difference->others_ns,
        text_of_ns(difference->total_ns / (double)difference->count).text, channel->slow_ranks,
        channel->ranks, rank_describe(channel->slowest, false).text);
}

static void add_rank(struct channel *channel, const struct rank *rank,
                     const struct paired_difference *difference)
{
    channel->ranks++;
    if (!paired_difference_is_steady(difference) ||
        difference->total_ns < MIN_SHARE * difference->others_ns || difference->others_ns <= 0)
        return;

    channel->slow_ranks++;
    paired_difference_merge(&channel->difference, difference);
    if (difference->total_ns > channel->slowest_ns) {
        channel->slowest = rank;
        channel->slowest_ns = difference->total_ns;
    }
}

void slow_channel_across_ranks(gt_snapshot *snapshot, const char *id, const struct ranks *ranks)
{
    struct table by_member = {0};
    struct table by_communicator = {0};
    struct channel *sum;

    table_each (&ranks->operations->parts, const struct part_row, row)
        if (row->difference.count && row->key.member != NONE &&
            (sum = channel_of(snapshot, &by_member, row->key.member, row->key.channel)))
            paired_difference_merge(&sum->difference, &row->difference);

    table_each (&by_member, const struct channel, own) {
        const struct rank *rank = ranks_of_member(ranks, (uint32_t)own->key.owner);
        if ((sum = channel_of(snapshot, &by_communicator, rank->member->key.communicator,
                              own->key.number)))
            add_rank(sum, rank, &own->difference);
    }

    table_each (&by_communicator, const struct channel, channel)
        if (channel->slow_ranks)
            report(snapshot, id, channel);
    table_free(&by_member);
    table_free(&by_communicator);
}
