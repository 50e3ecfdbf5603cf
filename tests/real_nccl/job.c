/* Starts a process for each rank of a job, and gives each its communicator. */
#include "real_nccl/job.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* In memory that all the processes share. */
struct job {
    int gpus;
    int ranks;
    int largest_bytes;
    int deadline_s;
    void (*run)(const struct rank *);

    ncclUniqueId id;
    bool has_id; /* atomic */
};

void check(int status, const char *call, const char *cause)
{
    if (status == 0)
        return;
    warnx("%s: %s", call, cause ? cause : GPU(GetErrorString)(status));
    exit(1);
}

void check_nccl(ncclResult_t result, const char *call)
{
    check(result, call, ncclGetErrorString(result));
}

static void set_environment(const struct job *job, int index)
{
    char text[32];
    snprintf(text, sizeof text, "%d", index);
    setenv("RANK", text, true);
    setenv("NCCL_SOCKET_IFNAME", "lo", false);

    /* NCCL refuses two ranks on one GPU, unless it takes them for two machines. */
    snprintf(text, sizeof text, "sweep-%d", index / job->gpus);
    if (job->ranks > job->gpus)
        setenv("NCCL_HOSTID", text, true);
}

static void run_rank(struct job *job, int index)
{
    struct rank rank = {
        .index = index, .ranks = job->ranks, .largest_bytes = (size_t)job->largest_bytes};
    set_environment(job, index);
    CHECK_GPU(GPU(SetDevice)(index % job->gpus));
    CHECK_GPU(GPU(StreamCreateWithFlags)(&rank.stream, GPU(StreamNonBlocking)));
    CHECK_GPU(GPU(Malloc)(&rank.input, rank.largest_bytes * (size_t)job->ranks));
    CHECK_GPU(GPU(Malloc)(&rank.output, rank.largest_bytes * (size_t)job->ranks));

    if (index == 0) {
        CHECK_NCCL(ncclGetUniqueId(&job->id));
        __atomic_store_n(&job->has_id, true, __ATOMIC_RELEASE);
    }
    while (!__atomic_load_n(&job->has_id, __ATOMIC_ACQUIRE))
        clock_sleep_ns(NS_PER_MS);
    CHECK_NCCL(ncclCommInitRank(&rank.communicator, job->ranks, job->id, index));
    job->run(&rank);
    CHECK_NCCL(ncclCommDestroy(rank.communicator));
}

static void count_gpus(struct job *job, int index)
{
    (void)index;
    CHECK_GPU(GPU(GetDeviceCount)(&job->gpus));
}

/* The first process to fail ends the others, which would wait for it. */
static bool run_processes(struct job *job, int count, void (*run)(struct job *, int))
{
    pid_t running[MAX_RANKS];
    for (int i = 0; i < count; i++) {
        running[i] = fork();
        check(running[i] < 0, "fork", strerror(errno));
        if (running[i] == 0) {
            alarm((unsigned)job->deadline_s);
            run(job, i);
            exit(0);
        }
    }

    bool failed = false;
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        if (WIFSIGNALED(status) && !failed)
            warnx("a rank ended: %s", WTERMSIG(status) == SIGALRM ? "the deadline passed"
                                                                  : strsignal(WTERMSIG(status)));
        failed |= status != 0;

        for (int i = 0; i < count; i++) {
            if (running[i] == ended)
                running[i] = 0;
            if (running[i] && failed)
                kill(running[i], SIGKILL);
        }
    }
    return !failed;
}

static bool parse_option(const struct option *options, const char *name, const char *text)
{
    char *end = NULL;
    long long value = text ? strtoll(text, &end, 10) : 0;
    while (options->name && strcmp(options->name, name) != 0)
        options++;
    if (!options->name || value < 1 || value > INT32_MAX || *end)
        return false;

    *options->value = (int)value;
    return true;
}

static void parse_options(struct job *job, char **words, const struct option *own)
{
    const struct option common[] = {{"--ranks", &job->ranks},
                                    {"--largest-bytes", &job->largest_bytes},
                                    {"--deadline-s", &job->deadline_s},
                                    {0}};
    bool is_valid = true;
    for (; is_valid && *words; words += 2)
        is_valid =
            parse_option(common, words[0], words[1]) || parse_option(own, words[0], words[1]);
    if (is_valid && job->ranks <= MAX_RANKS && job->largest_bytes >= SMALLEST_BYTES)
        return;

    fprintf(stderr, "usage: %s [--ranks N] [--largest-bytes N] [--deadline-s N]",
            program_invocation_short_name);
    for (; own->name; own++)
        fprintf(stderr, " [%s N]", own->name);
    fputc('\n', stderr);
    exit(2);
}

void *job_share(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(memory == MAP_FAILED, "mmap", strerror(errno));
    return memory;
}

void job_run(char **arguments, const struct option *options, void (*run)(const struct rank *))
{
    struct job *job = job_share(sizeof *job);
    *job = (struct job){.largest_bytes = 128 << 20, .deadline_s = 60, .run = run};
    parse_options(job, arguments + 1, options);

    /* A process that has used the GPU cannot fork one that does. */
    if (!run_processes(job, 1, count_gpus) || job->gpus < 1)
        exit(1);
    if (job->ranks == 0)
        job->ranks = CLAMP(job->gpus, 2, MAX_RANKS);

    warnx("ranks: %d, GPUs: %d", job->ranks, job->gpus);
    if (job->ranks > job->gpus)
        warnx("ranks that share a GPU take turns on it, and use sockets");
    if (job->ranks == 1)
        warnx("NCCL tells a profiler of no collective with one rank");
    if (!run_processes(job, job->ranks, run_rank))
        exit(1);
}
