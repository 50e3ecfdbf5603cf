/* Changing NCCL's mask under operations in flight, with this test in NCCL's place. */
#include <sys/mman.h>

#include "base/clock.h"
#include "runtime/hooks.h"
#include "source/nccl/nccl.h"
#include "support/live.h"

enum { TIMED = NCCL_BIT(NCCL_COLL) | NCCL_BIT(NCCL_KERNEL_CH) };

static struct nccl_profiler profiler;
static void *communicator;
static int *mask; /* in a page of its own, as in a library that can be unloaded */

static void *add_communicator(uint64_t hash)
{
    void *context;
    profiler.init_v5(&context, hash, mask, NULL, 1, 2, 0, NULL);
    assert_non_null(context);
    return context;
}

static void start(const char *initial_mask)
{
    setenv(NCCL_MASK_VARIABLE, initial_mask, 1);
    mask = mmap(NULL, sizeof *mask, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    gt_private_nccl_profiler(&profiler, 5);
    assert_ok(gt_init(NULL));
    communicator = add_communicator(1);
}

static void end(void)
{
    profiler.finalize(communicator);
    munmap(mask, sizeof *mask);
    assert_int_equal(gt_set_nccl_mask(0), GT_ERROR_UNAVAILABLE);
    assert_ok(gt_shutdown());
}

static void *enqueue(uint64_t sequence)
{
    void *task;
    struct nccl_descriptor described = {.type = NCCL_BIT(NCCL_COLL)};
    described.body.coll.call =
        (struct nccl_coll_call){.sequence = sequence, .function = "AllReduce"};
    described.body.coll.plan.channels = 1;
    profiler.start(communicator, &task, &described);
    profiler.stop(task);
    return task;
}

static void *start_channel(void *task)
{
    void *channel;
    struct nccl_descriptor described = {.type = NCCL_BIT(NCCL_KERNEL_CH), .parent = task};
    described.body.kernel_ch.ticks = 1000;
    profiler.start(communicator, &channel, &described);
    return channel;
}

static void end_channel(void *channel)
{
    profiler.state(channel, NCCL_KERNEL_CH_STOP, &(union nccl_arguments){.ticks = 1700});
    profiler.stop(channel);
}

static const struct gt_collective_statistics *await_count(uint64_t count)
{
    for (int64_t until_ns = clock_now_ns() + 30 * NS_PER_S; clock_now_ns() < until_ns;) {
        const struct gt_collective_statistics *row = gt_snapshot_collective(look(), 0);
        if (row && row->count == count)
            return row;
        clock_sleep_ns(5 * NS_PER_MS);
    }
    fail_msg("the collectives did not all finish");
    abort();
}

TEST(a_running_collective_stays_open_and_is_timed)
{
    start("66");
    void *channel = start_channel(enqueue(0));
    assert_ok(gt_set_nccl_mask(0));
    assert_int_equal(*mask, 0);
    assert_string_equal(gt_snapshot_open(look(), 0)->name, "AllReduce");

    end_channel(channel);
    assert_int_equal(await_count(1)->total_ns, 700);
    end();
}

TEST(a_graph_captured_without_channels_is_not_waited_for)
{
    start("2");
    assert_ok(gt_set_nccl_mask(TIMED));
    enqueue(0);
    end_channel(start_channel(enqueue(1)));
    assert_int_equal(await_count(2)->timed, 1);
    end();
}

TEST(a_later_communicator_keeps_the_mask)
{
    start("2");
    assert_ok(gt_set_nccl_mask(TIMED));
    profiler.finalize(add_communicator(2));
    assert_int_equal(*mask, TIMED);

    assert_ok(gt_set_nccl_mask(GT_NCCL_MASK_ALL));
    assert_int_equal(*mask, NCCL_BIT(NCCL_TYPES) - 1);
    assert_ok(gt_set_nccl_mask(GT_NCCL_MASK_INITIAL));
    assert_int_equal(*mask, 2);
    assert_int_equal(gt_set_nccl_mask(-3), GT_ERROR_INVALID_ARGUMENT);
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_running_collective_stays_open_and_is_timed),
        cmocka_unit_test(a_graph_captured_without_channels_is_not_waited_for),
        cmocka_unit_test(a_later_communicator_keeps_the_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
