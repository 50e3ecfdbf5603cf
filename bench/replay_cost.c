/* Compares the cost of replaying a kernel with that of the rest of reading its trace.
 *
 * The traces are those of the demo kernels, at their default length and at ten times that,
 * unless the argument names one. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/replay/replay.h"
#include "figures.h"
#include "job/job.h"

enum { ROUNDS = 9 };

static double cpu_ms(void)
{
    return (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_MS;
}

/* Reads the trace into statistics, and replays it if asked. Returns the time, or exits. */
static double time_reading(const char *path, bool replays, uint64_t *records)
{
    struct job_request request = {.paths = &path, .path_count = 1};
    struct catalog catalog = {0};
    struct statistics statistics;
    struct excerpts excerpts;
    struct profile profile = {0};
    double start_ms = cpu_ms();
    statistics_init(&statistics, &catalog);
    excerpts_init(&excerpts, &catalog, EXCERPTS_FOR_VERDICT);
    statistics.sink.next = replays ? &excerpts.sink : NULL;
    if (job_read(&request, &catalog, &statistics.sink) != GT_OK) {
        fprintf(stderr, "%s\n", gt_last_error());
        exit(1);
    }
    if (replays)
        replay_process(&excerpts, 0, NULL, &profile);

    *records = statistics.counters[COUNTER_DELIVERED];
    profile_free(&profile);
    excerpts_clear(&excerpts);
    statistics_free(&statistics);
    catalog_free(&catalog);
    return cpu_ms() - start_ms;
}

static void measure(const char *name, const char *path)
{
    double reading_ms[ROUNDS];
    double replay_ms[ROUNDS];
    uint64_t records;
    for (int round = 0; round < ROUNDS; round++) {
        reading_ms[round] = time_reading(path, false, &records);
        replay_ms[round] = time_reading(path, true, &records) - reading_ms[round];
    }

    double reading = quantile(reading_ms, ROUNDS, 0.5);
    double replay = quantile(replay_ms, ROUNDS, 0.5);
    printf("  %-24s%12s%10.1f%10.1f%8.2f\n", name, text_of_count(records).text, reading, replay,
           replay / reading);
    figures_add((struct figure){phrase_of("Replaying %s", name).text, replay, "ms", "reading it",
                                reading, "at most as long"});
}

static void record_demo(const char *name, const char *seconds, const char *path)
{
    const char *const arguments[] = {GPUTAP_PROGRAM, "demo", "--seconds", seconds,
                                     "-o",           path,   name,        NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);

    pid_t child;
    int status;
    if (posix_spawn(&child, GPUTAP_PROGRAM, &quiet, NULL, (char *const *)arguments, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0) {
        fprintf(stderr, "gputap demo %s failed\n", name);
        exit(1);
    }
    posix_spawn_file_actions_destroy(&quiet);
}

int main(int argc, char **argv)
{
    static const char *const demos[] = {"decode", "pipeline", "allreduce", "actors"};
    static const char *const lengths[] = {"3", "30"};
    const char *given = figures_open(argc, argv);
    char folder[] = "/tmp/gputap-replay-XXXXXX";
    if (!mkdtemp(folder))
        return 1;

    struct phrase path = phrase_of("%s/demo.gtap", folder);
    printf("%-26s%12s%10s%10s%8s\n", "CPU time, ms", "records", "reading", "replay", "ratio");
    if (given)
        measure("the trace", given);
    for (size_t demo = 0; !given && demo < COUNT_OF(demos); demo++) {
        for (size_t length = 0; length < COUNT_OF(lengths); length++) {
            record_demo(demos[demo], lengths[length], path.text);
            measure(phrase_of("%s, %s s", demos[demo], lengths[length]).text, path.text);
        }
    }

    unlink(path.text);
    rmdir(folder);
    figures_close();
    return 0;
}
