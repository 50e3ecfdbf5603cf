/* One rank of a job, as a profiler plugin sees it. It needs no GPU, no NCCL and no MPI.
 *
 * It prints a line of JSON for each communicator, and last a line for the process. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nccl/member.h"

/* Above 2^63, so that taking it as signed, or through a double, shows. */
static const uint64_t WORLD_HASH = 0xfedcba9876543211;

/* Reads HASH:RANK,RANK..., or with no text makes the communicator of all ranks. */
static int parse_communicator(const struct options *options, const char *text, uint64_t *hash,
                              int *ranks)
{
    int size = 0;
    if (!text) {
        *hash = WORLD_HASH;
        for (; size < options->ranks; size++)
            ranks[size] = size;
        return size;
    }

    char *end;
    *hash = strtoull(text, &end, 10);
    while (*end && size < MAX_RANKS)
        ranks[size++] = (int)strtol(end + 1, &end, 10);
    return size;
}

static int position_of(int64_t rank, const int *ranks, int size)
{
    for (int i = 0; i < size; i++)
        if (ranks[i] == rank)
            return i;
    return -1;
}

/* Each lifetime has its own communicators. Returns false if this rank is not in this one. */
static bool join(struct member *member, const struct options *options, struct host *host, int index,
                 int life)
{
    uint64_t hash;
    int ranks[MAX_RANKS];
    int size = parse_communicator(options, options->communicators[index], &hash, ranks);

    memset(member, 0, sizeof *member);
    member->options = options;
    member->makes_last_call = *options->last_function && index + 1 >= options->communicator_count;
    member->communicator = (struct communicator){
        .host = host,
        .name = options->communicators[index] ? NULL : "world",
        .hash = hash + (uint64_t)life,
        .nodes = options->steps ? 2 : 1,
        .size = size,
        .rank = position_of(options->rank, ranks, size),
    };
    member->simulation = (struct simulation){
        .seed = (uint64_t)options->seed ^ member->communicator.hash,
        .ranks = size,
        .channels = (int)options->channels,
        .compute_ns = options->compute_ns,
        .transfer_ns = options->transfer_ns,
        .noise_percent = (int)options->noise_percent,
        .slow_rank = position_of(options->slow_rank, ranks, size),
        .slow_channel = (int)options->slow_channel,
        .slow_percent = (int)options->slow_percent,
    };
    return member->communicator.rank >= 0;
}

static void live(const struct options *options, struct host *host, int life)
{
    static struct member members[MAX_COMMUNICATORS];
    int count = 0;
    host_load(host, options->plugin, (int)options->version);

    for (int i = 0; i == 0 || i < options->communicator_count; i++)
        count += join(&members[count], options, host, i, life);
    for (int i = 0; i < count; i++)
        if (pthread_create(&members[i].caller, NULL, member_call, &members[i]) != 0)
            fail("pthread_create", "no calling thread");

    for (int i = 0; i < count; i++)
        pthread_join(members[i].caller, NULL);
    for (int i = 0; i < count; i++)
        ledger_print(&members[i].ledger, &members[i].communicator, (int)options->channels);

    if (options->finalize && !options->linger)
        host_unload(host);
}

/* getrusage would count the parent's memory from before exec. */
static long peak_memory_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        fail("/proc/self/status", "cannot be read");

    long kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kibibytes = strtol(line + strlen("VmHWM:"), NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}

int main(int argc, char **argv)
{
    /* A buffer of its own, so that printing is never counted as the plugin's allocation. */
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOLBF, sizeof buffer);

    /* As in NCCL, the mask is still there when the plugin's exit hooks run. */
    static struct host host;
    static struct options options;
    options = options_parse(argc, argv);
    for (int life = 0; life < options.lives; life++)
        live(&options, &host, life);

    printf("{\"mask\": %d, \"peak_memory_bytes\": %ld}\n",
           __atomic_load_n(&host.mask, __ATOMIC_RELAXED), peak_memory_bytes());
    if (options.linger) {
        puts("lingering");
        while (getchar() != EOF)
            continue;
    }
    return EXIT_SUCCESS;
}
