/* A job for the tests of joins. With "copies", a kernel waits for one copy while another goes on
 * beside it. With "collectives", it does the work of two at once. With "late", it
 * goes on working for a collective that the host has ended. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "support/program.h"

enum { COMPUTE, AWAIT, ROUNDS = 5, CHANNELS = 3, COPY_MS = 40 };

static gt_tap *tap;
static gt_u64 copied; /* atomic */

static void *needs_weights(void *copy)
{
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    gt_time start = GT_NOW();
    sleep_ms(1);
    GT_SPAN(lane, COMPUTE, start);

    GT_TAG(lane, gt_span_id(*(gt_span *)copy), 0);
    GT_BEGIN(lane, AWAIT);
    while (!gt_load_acquire(&copied))
        sleep_ms(1);
    GT_END(lane, AWAIT);
    GT_CLOSE(lane);
    return NULL;
}

/* The unrelated copy is the larger and the longer, and two lanes wait for the other. */
static void copy_once(void)
{
    pthread_t threads[2];
    gt_span unrelated = gt_transfer_begin("checkpoint", GT_DEVICE_TO_HOST, 1 << 30);
    gt_span weights = gt_transfer_begin("weights", GT_HOST_TO_DEVICE, 1 << 20);
    gt_store(&copied, 0);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, needs_weights, &weights);

    sleep_ms(COPY_MS);
    gt_span_end(weights);
    gt_store_release(&copied, 1);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    gt_span_end(unrelated);
}

static gt_span begin(const char *function, uint64_t round)
{
    return gt_collective_begin(&(struct gt_collective){.size = sizeof(struct gt_collective),
                                                       .function = function,
                                                       .communicator = 0x2a,
                                                       .communicator_name = "<ours>",
                                                       .ranks = 4,
                                                       .sequence = GT_INDEX(round),
                                                       .bytes = 1000});
}

/* Both are open at once. The first has channel + 1 spans on each channel, and the second one. */
static void communicate(uint64_t round)
{
    gt_span spans[] = {begin("AllReduce", round), begin("AllGather", round)};
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    for (gt_u32 channel = 0; channel < CHANNELS; channel++) {
        GT_TAG(lane, gt_span_id(spans[0]), channel);
        for (gt_u32 i = 0; i <= channel; i++)
            GT_SPAN(lane, COMPUTE, GT_NOW());

        GT_TAG(lane, gt_span_id(spans[1]), channel);
        GT_SPAN(lane, AWAIT, GT_NOW());
        GT_TAG(lane, 0, 0);
        GT_SPAN(lane, COMPUTE, GT_NOW());
    }
    GT_CLOSE(lane);
    gt_span_end(spans[0]);
    gt_span_end(spans[1]);
}

static void end_too_soon(uint64_t round)
{
    gt_span span = begin("AllReduce", round);
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    GT_TAG(lane, gt_span_id(span), 0);
    GT_SPAN(lane, COMPUTE, GT_NOW());
    gt_span_end(span);
    gt_flush();

    GT_SPAN(lane, COMPUTE, GT_NOW());
    GT_SPAN(lane, AWAIT, GT_NOW());
    GT_CLOSE(lane);
}

/* Prints the live report. */
int main(int argc, char **argv)
{
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CPU,
                                     .lanes = 2,
                                     .site_names = (const char *const[]){"compute", "await"},
                                     .site_classes =
                                         (const gt_site_class[]){GT_SITE_WORK, GT_SITE_WAIT},
                                     .site_count = 2};
    if (argc != 2 || gt_init(NULL) != GT_OK || gt_tap_open(&options, &tap) != GT_OK)
        return 1;

    for (uint64_t round = 0; round < ROUNDS; round++) {
        if (strcmp(argv[1], "copies") == 0)
            copy_once();
        else if (strcmp(argv[1], "late") == 0)
            end_too_soon(round);
        else
            communicate(round);
    }

    gt_snapshot *snapshot;
    gt_snapshot_take(GT_SNAPSHOT_ALL, &snapshot);
    gt_status status = gt_snapshot_write_json(snapshot, stdout);
    gt_snapshot_free(snapshot);
    gt_tap_free(tap);
    return gt_shutdown() != GT_OK || status != GT_OK;
}
