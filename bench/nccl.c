/* What the NCCL plugin adds to a collective, on the calling thread and on the proxy thread.
 *
 * Batches go in turn to a plugin that does nothing and to ours, which records to a file. The two
 * threads take turns too, so handles cross between cores as they do in NCCL. */
#include <cjson/cJSON.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "figures.h"
#include "nccl/proxy.h"

enum { VERSION = 5, CHANNELS = 8, BATCH = 32, WARM_UP = 700, BATCHES = WARM_UP + 1001 };

/* A ring holds this many batches, so none is dropped however long the poller is kept waiting. */
enum { FLUSH_EVERY = 8 };

enum plugin { IDLE, GPUTAP, PLUGINS };
enum part { CALLER, PROXY, BOTH, PARTS };

static const struct scenario {
    const char *name, *mask;
    int steps; /* for each channel and direction */
    int64_t pause_ns;
    const char *target;
} scenarios[] = {
    {"default mask", "70", 0, NS_PER_MS / 2, "under 600"},
    {"32 network steps", "94", 2, 3 * NS_PER_MS, "under 5000"},
};

static const struct scenario *scenario;
static struct communicator communicators[PLUGINS];
static struct task tasks[BATCH];
static pthread_barrier_t turn;
static double (*took_ns)[PARTS][BATCHES]; /* by plugin; shared with the process that measures */

static void run_network(struct communicator *communicator, void *task, pid_t pid)
{
    for (int i = 0; i < 2 * CHANNELS; i++) {
        struct proxy_op operation = {pid, (uint8_t)(i / 2), 1, scenario->steps, STEP_BYTES, i % 2};
        struct transfer transfer = transfer_start(communicator, task, &operation);
        for (int stage = 0; stage < STEP_STAGES; stage++)
            for (int step = 0; step < scenario->steps; step++)
                transfer_advance(communicator, &transfer, step, stage);
        event_stop(communicator, transfer.handle);
    }
}

static void run_kernel(struct communicator *communicator, void *task, uint64_t timer, pid_t pid)
{
    void *channels[CHANNELS];
    for (int channel = 0; channel < CHANNELS; channel++)
        channels[channel] = channel_start(communicator, task, channel, timer + channel);
    if (scenario->steps)
        run_network(communicator, task, pid);
    for (int channel = 0; channel < CHANNELS; channel++)
        channel_stop(communicator, channels[channel], timer + 40 + channel);
}

static void *run_proxy(void *unused)
{
    pid_t pid = getpid();
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int plugin = 0; plugin < PLUGINS; plugin++) {
            pthread_barrier_wait(&turn);
            int64_t start_ns = clock_now_ns();
            for (int64_t i = 0; i < BATCH; i++)
                run_kernel(&communicators[plugin], tasks[i].handle, start_ns + 50 * i, pid);
            took_ns[plugin][PROXY][batch] = (double)(clock_now_ns() - start_ns) / BATCH;
            pthread_barrier_wait(&turn);
        }
    }
    return unused;
}

static void run_caller(void)
{
    int (*flush)(void);
    *(void **)&flush = dlsym(communicators[GPUTAP].host->library, "gt_flush");
    if (!flush)
        fail("gt_flush", "not found");

    for (int batch = 0; batch < BATCHES; batch++) {
        if (batch % FLUSH_EVERY == 0)
            flush();

        for (int plugin = 0; plugin < PLUGINS; plugin++) {
            int64_t start_ns = clock_now_ns();
            for (int i = 0; i < BATCH; i++) {
                tasks[i] =
                    (struct task){ALL_REDUCE, batch * BATCH + i, 1024, FLOAT32, 0, CHANNELS, NULL};
                enqueue_kernel(&communicators[plugin], &tasks[i], 1);
            }
            took_ns[plugin][CALLER][batch] = (double)(clock_now_ns() - start_ns) / BATCH;

            pthread_barrier_wait(&turn);
            pthread_barrier_wait(&turn);
            took_ns[plugin][BOTH][batch] =
                took_ns[plugin][CALLER][batch] + took_ns[plugin][PROXY][batch];
            clock_sleep_ns(scenario->pause_ns / PLUGINS);
        }
    }
}

static void measure(const char *trace)
{
    setenv("GPUTAP_TRACE", trace, true);
    setenv("NCCL_PROFILE_EVENT_MASK", scenario->mask, true);

    static struct host hosts[PLUGINS];
    for (int plugin = 0; plugin < PLUGINS; plugin++) {
        host_load(&hosts[plugin], plugin == IDLE ? IDLE_PLUGIN : GPUTAP_PLUGIN, VERSION);
        communicators[plugin] = (struct communicator){
            .host = &hosts[plugin], .name = "bench", .hash = 1, .nodes = 2, .size = 2};
        communicator_init(&communicators[plugin]);
    }
    hosts[IDLE].mask = hosts[GPUTAP].mask;

    pthread_t proxy;
    pthread_barrier_init(&turn, NULL, 2);
    if (pthread_create(&proxy, NULL, run_proxy, NULL) != 0)
        fail("pthread_create", "no proxy thread");
    run_caller();
    pthread_join(proxy, NULL);

    for (int plugin = 0; plugin < PLUGINS; plugin++)
        communicator_finalize(&communicators[plugin]);
}

static double counted(double *batches, size_t percent)
{
    return quantile(batches + WARM_UP, BATCHES - WARM_UP, (double)percent / 100);
}

static void report_timings(void)
{
    static const char *const names[PARTS] = {"caller", "proxy", "both"};
    for (int part = 0; part < PARTS; part++) {
        double added[BATCHES];
        for (int batch = 0; batch < BATCHES; batch++)
            added[batch] = took_ns[GPUTAP][part][batch] - took_ns[IDLE][part][batch];

        printf("  %-18s %-7s %8.0f %8.0f %8.0f %8.0f to %.0f\n", part == 0 ? scenario->name : "",
               names[part], counted(took_ns[IDLE][part], 50), counted(took_ns[GPUTAP][part], 50),
               counted(added, 50), counted(added, 5), counted(added, 95));

        char path[64];
        snprintf(path, sizeof path, "NCCL plugin, %s", scenario->name);
        if (part == BOTH)
            figures_add((struct figure){path, counted(added, 50), "ns added",
                                        "an idle plugin's whole time",
                                        counted(took_ns[IDLE][part], 50), scenario->target});
    }
}

static cJSON *report_on(const char *trace)
{
    char command[4096];
    snprintf(command, sizeof command, "'%s' report --json '%s'", GPUTAP_PROGRAM, trace);
    FILE *output = popen(command, "r");
    if (!output)
        return NULL;

    char *text = NULL;
    size_t capacity = 0;
    cJSON *report = getdelim(&text, &capacity, '\0', output) > 0 ? cJSON_Parse(text) : NULL;
    free(text);
    pclose(output);
    return report;
}

static double number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}

static bool holds_everything(const char *trace)
{
    cJSON *report = report_on(trace);
    const cJSON *row = cJSON_GetArrayItem(cJSON_GetObjectItem(report, "collectives"), 0);
    int collectives = BATCHES * BATCH;
    int steps = collectives * 2 * CHANNELS * scenario->steps;

    bool is_whole = number(cJSON_GetObjectItem(report, "loss"), "dropped") == 0 &&
                    number(row, "timed") == collectives &&
                    (!steps || number(row, "network_steps") == steps);
    cJSON_Delete(report);
    return is_whole;
}

/* A process has one trace, so each scenario has a process. */
static bool run(void)
{
    char trace[] = P_tmpdir "/gputap-bench-XXXXXX";
    int file = mkstemp(trace);
    if (file < 0)
        fail(trace, "cannot be made");
    close(file);

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        measure(trace);
        exit(EXIT_SUCCESS);
    }

    int status;
    bool is_good =
        child > 0 && waitpid(child, &status, 0) == child && status == 0 && holds_everything(trace);
    unlink(trace);
    return is_good;
}

int main(int argc, char **argv)
{
    figures_open(argc, argv);
    took_ns = mmap(NULL, PLUGINS * sizeof *took_ns, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (took_ns == MAP_FAILED)
        fail("mmap", "no memory for the timings");

    printf("NCCL plugin, ns for a collective on %d channels (median of %d batches of %d)\n",
           CHANNELS, BATCHES - WARM_UP, BATCH);
    printf("  %-18s %-7s %8s %8s %8s %18s\n", "", "thread", "idle", "gputap", "added",
           "5% to 95%   ");

    for (scenario = scenarios; scenario < scenarios + COUNT_OF(scenarios); scenario++) {
        if (!run())
            fail(scenario->name, "not everything was recorded, so the figures are void");
        report_timings();
    }
    figures_close();
    return EXIT_SUCCESS;
}
