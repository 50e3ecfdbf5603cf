/* Divides a kernel's time among its tasks. NCCL gives every task of a batch the timestamps of the
 * whole batch, so adding those up would count the same time over and over. */
#include <stdlib.h>
#include <string.h>

#include "base/compare.h"
#include "source/nccl/state.h"

/* One task's claim to some time, on one channel or on the GPU as a whole. */
struct share {
    struct task *task;
    uint32_t channel; /* NONE for the whole */
    struct interval *time;
};

/* Only tasks of one function divide their time. A send and a receive each have all of theirs, since
 * a link carries both at once, and nccl-tests counts them so. */
static int by_kind(const struct share *a, const struct share *b)
{
    return FIRST_OF(strcmp(a->task->call.function.name, b->task->call.function.name),
                    COMPARE(a->channel, b->channel));
}

static int by_kind_and_start(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return FIRST_OF(by_kind(a, b), COMPARE(a->time->start_ns, b->time->start_ns));
}

static int by_task(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return COMPARE(a->task->number, b->task->number);
}

/* Dividing the whole by bytes gives each task the bandwidth of its batch. */
static double weight_of(const struct share *share)
{
    return share->channel == NONE ? (double)MAX(share->task->operation.bytes, 1) : 1;
}

/* Cuts the time into one slice for each share, in the order in which the tasks were queued. */
static void divide(struct share *shares, size_t count, int64_t start_ns, int64_t end_ns)
{
    double total = 0;
    qsort(shares, count, sizeof *shares, by_task);
    for (size_t i = 0; i < count; i++)
        total += weight_of(&shares[i]);

    double so_far = 0;
    int64_t from_ns = start_ns;
    for (size_t i = 0; i < count; i++) {
        so_far += weight_of(&shares[i]);
        int64_t to_ns = start_ns + (int64_t)((double)(end_ns - start_ns) * so_far / total);
        to_ns = i + 1 == count ? end_ns : MIN(to_ns, end_ns);
        shares[i].time->slice_start_ns = from_ns;
        shares[i].time->slice_ns = to_ns - from_ns;
        if (shares[i].channel == NONE && count > 1)
            shares[i].task->operation.batch_place = i + 1;
        from_ns = to_ns;
    }
}

/* Divides the time of the batch that starts at `first`, and returns the share after it. A long
 * launch is emitted in parts, and time that an earlier part has counted is not counted again. */
static struct share *divide_batch(struct share *first, const struct share *limit,
                                  const int64_t counted_until_ns[2])
{
    struct share *next = first + 1;
    int64_t end_ns = first->time->end_ns;
    for (; next < limit && by_kind(first, next) == 0 && next->time->start_ns < end_ns; next++)
        end_ns = MAX(end_ns, next->time->end_ns);

    int64_t start_ns = first->time->start_ns;
    if (first->channel == NONE)
        start_ns = CLAMP(counted_until_ns[nccl_is_receive(first->task)], start_ns, end_ns);
    divide(first, (size_t)(next - first), start_ns, end_ns);
    return next;
}

/* A share that finds no room keeps all of its time, and is counted. */
static void add_share(struct nccl *nccl, struct share share, bool is_alone)
{
    share.time->slice_start_ns = share.time->start_ns;
    share.time->slice_ns = share.time->end_ns - share.time->start_ns;
    if (!is_alone && !vector_append(&nccl->shares, &share))
        sink_add_count(nccl->sink, COUNTER_OVER_LIMIT, 1);
}

void nccl_share_time(struct nccl *nccl, struct launch *launch)
{
    int64_t before_ns[] = {launch->counted_until_ns[0], launch->counted_until_ns[1]};
    bool is_alone = !TAILQ_NEXT(TAILQ_FIRST(&launch->finished), link) &&
                    MAX(before_ns[0], before_ns[1]) == INT64_MIN;
    nccl->shares.count = 0;

    struct task *task;
    TAILQ_FOREACH (task, &launch->finished, link) {
        if (!task->is_timed)
            continue;

        int64_t *until_ns = &launch->counted_until_ns[nccl_is_receive(task)];
        *until_ns = MAX(*until_ns, task->time.end_ns);
        add_share(nccl, (struct share){task, NONE, &task->time}, is_alone);
        vector_each (&task->channels, struct channel_time, reported)
            add_share(nccl, (struct share){task, reported->channel, &reported->time}, is_alone);
    }
    if (!nccl->shares.count)
        return;

    vector_sort(&nccl->shares, struct share, by_kind_and_start);
    struct share *share = nccl->shares.items;
    for (const struct share *limit = share + nccl->shares.count; share < limit;)
        share = divide_batch(share, limit, before_ns);
}
