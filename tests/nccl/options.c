/* The replayer's command line: a plugin's path, and then any number of NAME=VALUE. */
#include "nccl/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "nccl/enqueue.h"

#define NUMBER(field) #field, offsetof(struct options, field), true
#define TEXT(field) #field, offsetof(struct options, field), false

static const struct option {
    const char *name;
    size_t offset;
    bool is_number;
    const char *preset, *meaning;
} table[] = {
    {NUMBER(version), "5", "of the interface"},
    {TEXT(functions), "AllReduce", "called in turn; SendRecv sends to the next rank"},
    {NUMBER(rounds), "10", "how often each is called"},
    {NUMBER(count), "1024", "elements"},
    {TEXT(datatype), "ncclFloat32", "as NCCL names it"},
    {NUMBER(channels), "8", "up to 256"},
    {NUMBER(states_channels), "1", "with 0, their number is given as 0, as for CollNet"},
    {NUMBER(self_send_round), "-1", "send to self before it; from then on the stamps are old"},
    {NUMBER(steps), "0", "network steps for each channel and direction"},
    {NUMBER(copy_engine), "0", "run on the copy engines"},
    {NUMBER(seed), "1", "the same on every rank"},
    {NUMBER(compute_ns), "200000", "before each kernel"},
    {NUMBER(transfer_ns), "100000", "from the last rank's entry to a channel's end"},
    {NUMBER(noise_percent), "3", "the standard deviation of both"},
    {NUMBER(slow_rank), "-1", "a global rank"},
    {NUMBER(slow_channel), "-1", "on every rank"},
    {NUMBER(slow_percent), "15", "by how much either is slow"},
    {NUMBER(tick_ns), "1", "of the GPU's timer"},
    {NUMBER(lives), "1", "how often the plugin is loaded, used and unloaded"},
    {NUMBER(finalize), "1", "with 0, exit with the communicators alive"},
    {NUMBER(fails_exec), "0", "call exec on a missing file after init"},
    {NUMBER(await_start), "0", "say `ready` after init, and read the start's time from stdin"},
    {NUMBER(queue_first), "0", "make all calls, 500 at most, before the start; ranks keep in step"},
    {NUMBER(progress), "0", "print the kernels ended and the time, after every so many"},
    {TEXT(odd_calls), "", "also make these: foreign, stale or null"},
    {TEXT(last_function), "", "one more call, in the last communicator"},
    {NUMBER(last_count), "1024", "its elements"},
    {TEXT(last_datatype), "ncclFloat32", "its type"},
    {NUMBER(last_root), "0", "its root or peer"},
    {NUMBER(last_ends), "0", "with 0, its channels start and never stop"},
    {NUMBER(linger), "0", "at the end say `lingering`, and wait for stdin to close"},
};

static _Noreturn void usage(const char *argument)
{
    fprintf(stderr, "usage: nccl_replay PLUGIN [NAME=VALUE...]\n");
    for (const struct option *option = table; option < table + COUNT_OF(table); option++)
        fprintf(stderr, "  %-14s %-12s %s\n", option->name, option->preset, option->meaning);
    fprintf(stderr, "  %-14s %-12s %s\n", "communicator", "all ranks",
            "HASH:RANK,RANK...; may repeat, and each has its own threads");
    fail("bad argument", argument);
}

static void set(struct options *options, const struct option *option, const char *value)
{
    void *field = (char *)options + option->offset;
    if (!option->is_number) {
        *(const char **)field = value;
        return;
    }

    char *end;
    *(int64_t *)field = strtoll(value, &end, 10);
    if (end == value || *end)
        usage(value);
}

static void parse(struct options *options, char *argument)
{
    char *value = strchr(argument, '=');
    if (!value)
        usage(argument);
    *value++ = '\0';

    if (strcmp(argument, "communicator") == 0 && options->communicator_count < MAX_COMMUNICATORS) {
        options->communicators[options->communicator_count++] = value;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (strcmp(argument, table[i].name) == 0) {
            set(options, &table[i], value);
            return;
        }
    }
    usage(argument);
}

static int64_t from_launcher(const char *torchrun, const char *open_mpi, int64_t alone)
{
    const char *value = getenv(torchrun);
    if (!value)
        value = getenv(open_mpi);
    return value ? strtol(value, NULL, 10) : alone;
}

struct options options_parse(int argc, char **argv)
{
    if (argc < 2)
        usage("no plugin");

    struct options options = {
        .plugin = argv[1],
        .rank = from_launcher("RANK", "OMPI_COMM_WORLD_RANK", 0),
        .ranks = from_launcher("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", 1),
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        set(&options, &table[i], table[i].preset);
    for (int i = 2; i < argc; i++)
        parse(&options, argv[i]);

    if (options.channels < 1 || options.channels > MAX_CHANNELS || options.ranks > MAX_RANKS ||
        options.tick_ns < 1)
        usage("channels, ranks or tick_ns out of range");
    return options;
}

int options_find(const char *name, const char *const *names, int name_count)
{
    for (int i = 0; i < name_count; i++)
        if (strcmp(name, names[i]) == 0)
            return i;
    usage(name);
}
