/* Counting each thread's dependent round trips to memory, if STAND_IN_TRIPS names a file.
 *
 * A value's depth is the number of trips that had to end, one after another, before it was known.
 * Registers carry it, and a branch passes it to all that follows. Loads that do not depend on each
 * other therefore share a trip, and one whose result is never used costs none. A fence or a release
 * waits for the stores before it, which is a trip as far as its scope.
 *
 * A kernel ends a section with `pmevent.mask N`, for an N that is not 0. That adds a line of JSON
 * to the file, with the trips that the thread has waited for in the section. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "ptx/machine.h"
#include "stand_in/stand_in.h"

struct depth {
    uint32_t device;
    uint32_t host;
};

struct trips {
    struct depth floor;  /* of every instruction from here on */
    struct depth waited; /* of the deepest value that has been used */
    struct depth section_start;
    uint32_t host_reads; /* in the section, dependent or not */
    struct depth registers[];
};

static FILE *out;

static void open_file(void)
{
    const char *path = getenv("STAND_IN_TRIPS");
    out = path ? fopen(path, "w") : NULL;
    REQUIRE(out || !path);
}

struct trips *trips_new(const struct ptx_kernel *kernel)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_file);
    if (!out)
        return NULL;

    struct trips *trips = calloc(1, sizeof *trips + kernel->registers.count * sizeof(struct depth));
    REQUIRE(trips);
    return trips;
}

static struct depth deeper(struct depth a, struct depth b)
{
    return (struct depth){MAX(a.device, b.device), MAX(a.host, b.host)};
}

static struct depth after_trip(struct depth depth, enum reach reach)
{
    return (struct depth){depth.device + (reach == REACH_DEVICE),
                          depth.host + (reach == REACH_HOST)};
}

void trips_follow(struct thread *thread, const struct instruction *instruction, bool has_run)
{
    struct trips *trips = thread->trips;
    struct depth depth = deeper(trips->floor, trips->registers[instruction->guard]);
    for (size_t i = instruction->result_count; has_run && i < instruction->operand_count; i++)
        depth = deeper(depth, trips->registers[instruction->operands[i]]);
    trips->waited = deeper(trips->waited, depth);

    if (thread->fenced != REACH_NONE)
        trips->floor = trips->waited = depth = after_trip(trips->waited, thread->fenced);
    if (instruction->is_branch)
        trips->floor = depth;

    for (size_t i = 0; i < instruction->result_count; i++) {
        struct depth *result = &trips->registers[instruction->operands[i]];
        *result = has_run ? after_trip(depth, thread->read) : deeper(depth, *result);
    }
    trips->host_reads += thread->read == REACH_HOST;
    thread->read = thread->fenced = REACH_NONE;
}

void trips_end_section(struct thread *thread, uint64_t section)
{
    struct trips *trips = thread->trips;
    fprintf(out,
            "{\"section\": %" PRIu64 ", \"launch\": %" PRIu64 ", \"ticks\": %" PRIu64
            ", \"device\": %u, \"host\": %u, \"host_reads\": %u}\n",
            section, thread->block->launch->number, stand_in_timer(),
            trips->waited.device - trips->section_start.device,
            trips->waited.host - trips->section_start.host, trips->host_reads);

    trips->floor = trips->section_start = trips->waited;
    trips->host_reads = 0;
}
