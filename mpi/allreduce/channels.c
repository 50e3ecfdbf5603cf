/* Runs the ring all-reduce on one thread for each channel, and traces the threads through a tap. */
#include "channels.h"

#include <errno.h>
#include <time.h>

enum { DELAY = RING_SITES };

static const char *const sites[] = {RING_SITE_NAMES, "injected_delay"};
static const gt_site_class classes[] = {RING_SITE_CLASSES, GT_SITE_WORK};

/* A round has this limit, so that a rank gives up on a neighbor that has died. */
static const gt_u64 LIMIT_NS = 60000000000;

void sleep_ms(int ms)
{
    struct timespec left = {.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000L};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

static bool reduce_once(struct ring *ring, gt_lane *lane, gt_u64 round,
                        const struct options *options)
{
    fill_inputs(ring, lane, round);

    if ((int)ring->channel == options->slow_channel) {
        GT_BEGIN(*lane, DELAY);
        sleep_ms(options->delay_ms);
        GT_END(*lane, DELAY);
    }
    if (!pass_chunks(ring, lane))
        return false;

    gt_time start = GT_NOW();
    bool right = holds_sums(ring->data, round, ring->ranks, ring->channel);
    GT_SPAN(*lane, VERIFY, start);
    return right;
}

static void *run_channel(void *argument)
{
    struct channel *channel = argument;
    struct channels *all = channel->all;
    gt_lane lane = gt_lane_open_as(gt_tap_device(all->tap), true, "allreduce");

    for (gt_u64 round = 0;; round++) {
        pthread_barrier_wait(&all->barrier);
        if (all->request == REQUEST_STOP)
            break;

        GT_TAG(lane, all->control.operation, channel->ring.channel);
        channel->right = reduce_once(&channel->ring, &lane, round, all->options);
        pthread_barrier_wait(&all->barrier);
    }

    GT_CLOSE(lane);
    return NULL;
}

bool channels_start(struct channels *channels, const struct options *options, int rank, int ranks,
                    struct endpoint *mine, struct endpoint *next)
{
    unsigned count = (unsigned)options->channels;
    struct gt_tap_options tap_options = {
        .size = sizeof tap_options,
        .backend = GT_BACKEND_CPU,
        .lanes = count,
        .site_names = sites,
        .site_classes = classes,
        .site_count = COUNT(sites),
    };

    /* Without a tap the lanes are inert, and the sums are still made and checked. */
    gt_tap_open(&tap_options, &channels->tap);
    channels->options = options;
    channels->request = REQUEST_NONE;
    if (pthread_barrier_init(&channels->barrier, NULL, count + 1) != 0)
        return false;

    for (unsigned i = 0; i < count; i++) {
        struct channel *channel = &channels->each[i];
        channel->all = channels;
        channel->ring = (struct ring){
            .control = &channels->control,
            .request = &channels->request,
            .mine = &mine[i],
            .next = &next[i],
            .inputs = channel->inputs,
            .data = channel->data,
            .depth = RING_DEPTH,
            .rank = (unsigned)rank,
            .ranks = (unsigned)ranks,
            .channel = i,
        };
        if (pthread_create(&channel->thread, NULL, run_channel, channel) != 0)
            return false;
    }
    return true;
}

bool channels_reduce(struct channels *channels, uint64_t operation)
{
    channels->control = (struct control){.operation = operation, .limit_ticks = LIMIT_NS};
    pthread_barrier_wait(&channels->barrier);
    pthread_barrier_wait(&channels->barrier);

    bool right = true;
    for (int i = 0; i < channels->options->channels; i++)
        right &= channels->each[i].right;
    return right;
}

void channels_stop(struct channels *channels)
{
    channels->request = REQUEST_STOP;
    pthread_barrier_wait(&channels->barrier);
    for (int i = 0; i < channels->options->channels; i++)
        pthread_join(channels->each[i].thread, NULL);

    pthread_barrier_destroy(&channels->barrier);
    gt_tap_free(channels->tap);
}
