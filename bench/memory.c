/* Peak memory of a traced process, for one run and for one ten times as long. Everything is on:
 * spans with ever new values, messages, host spans, the sampler and the recorder. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 4, SHORT_ROUNDS = 500000 };
enum { OUTER, INNER, MESSAGE };

static const double MAX_GROWTH = 1.05;

struct writer {
    gt_device tap;
    gt_u64 first_id;
    gt_u64 rounds;
};

static void *write_spans(void *argument)
{
    const struct writer *writer = argument;
    gt_lane lane = gt_lane_open(writer->tap, true);

    for (gt_u64 round = 0; round < writer->rounds; round++) {
        gt_span step = GT_HOST_BEGIN("step");
        GT_BEGIN(lane, OUTER);
        gt_time start = GT_NOW();
        GT_SEND(lane, MESSAGE, writer->first_id + round, 64, 0);
        GT_RECEIVE(lane, MESSAGE, writer->first_id + round, 64, 0);
        GT_SPAN_VALUE(lane, INNER, start, (gt_u32)round);
        GT_END(lane, OUTER);
        gt_span_end(step);
    }

    GT_CLOSE(lane);
    return NULL;
}

static bool run_traced(gt_u64 rounds)
{
    struct gt_config config = {
        .size = sizeof config,
        .trace = "/dev/null",
        .sample_rate = 0.1,
        .backend = GT_BACKEND_CPU,
        .when_full = GT_WHEN_FULL_WAIT,
    };
    gt_tap *tap;
    if (gt_init(&config) != GT_OK || gt_tap_open(NULL, &tap) != GT_OK)
        return false;

    pthread_t threads[WRITERS];
    struct writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){gt_tap_device(tap), i * rounds, rounds};
        pthread_create(&threads[i], NULL, write_spans, &writers[i]);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);

    gt_snapshot *snapshot;
    gt_snapshot_take(0, &snapshot);
    const struct gt_statistics *inner = gt_snapshot_find(snapshot, "site 1");
    return inner && inner->count == WRITERS * rounds && gt_shutdown() == GT_OK;
}

/* 0 if the run failed. */
static double peak_mib(gt_u64 rounds)
{
    pid_t child = fork();
    if (child == 0)
        _exit(run_traced(rounds) ? EXIT_SUCCESS : EXIT_FAILURE);

    int status;
    struct rusage usage;
    return wait4(child, &status, 0, &usage) == child && status == 0 ? (double)usage.ru_maxrss / 1024
                                                                    : 0;
}

int main(void)
{
    double brief = peak_mib(SHORT_ROUNDS);
    double longer = peak_mib(10ULL * SHORT_ROUNDS);

    printf("Peak resident memory, %d CPU writers\n", WRITERS);
    printf("  %9d rounds  %6.1f MiB\n", WRITERS * SHORT_ROUNDS, brief);
    printf("  %9d rounds  %6.1f MiB  (%.2f times)\n", 10 * WRITERS * SHORT_ROUNDS, longer,
           longer / brief);
    return brief > 0 && longer > 0 && longer < MAX_GROWTH * brief ? EXIT_SUCCESS : EXIT_FAILURE;
}
