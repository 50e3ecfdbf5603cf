/* Gives each collective kernel of a trace a communicator and a sequence number, so that
 * ranks can be matched, and passes it on as an operation. */
#include <stdlib.h>

#include "event/communication.h"
#include "event/words.h"
#include "import/kineto/collectives.h"

enum { MAX_WORLD_SIZE = 1 << 20, OTHER_LIBRARIES_GROUP = 0xc000 };

/* A GPU stream that runs collectives. */
struct collective_stream {
    uint32_t track;
    uint32_t group; /* + 1: the one that its kernels name; NONE if they name several */
};

/* Counts the calls of one function in one process group. */
struct call_count {
    struct call_count_key {
        uint32_t group;
        uint32_t site;
    } key;
    uint64_t count;
    uint64_t last_sequence;
    uint32_t cycle;
};

/* Makes up a process group for a stream, since PyTorch gives each group its own. Streams' numbers
 * may differ between ranks, so the id is the stream's position. Only the world's size is known. */
static uint32_t group_for_stream(struct kineto_collectives *collectives,
                                 const struct table *streams, uint32_t track, struct kineto_job job)
{
    const struct track *own = catalog_track(collectives->catalog, track);
    uint64_t id = 1;
    table_each (streams, const struct collective_stream, stream) {
        const struct track *other = catalog_track(collectives->catalog, stream->track);
        id += other->gpu_plus_one == own->gpu_plus_one && other->number < own->number;
    }

    uint32_t added =
        table_intern(&collectives->groups, &id, sizeof id, sizeof(struct kineto_group));
    struct kineto_group *group = table_row(&collectives->groups, added);
    bool is_world = job.groups == 1 || (job.groups <= 0 && table_count(streams) == 1);
    if (group && is_world && job.world_size > 0 && job.world_size <= MAX_WORLD_SIZE)
        group->size = (uint32_t)job.world_size;
    return added + 1;
}

/* Other libraries than NCCL run on whichever stream is current, and their groups are not stated.
 * So all their kernels are put in one group. A job of two ranks can have no other. */
static uint32_t group_of_others(struct kineto_collectives *collectives, struct kineto_job job)
{
    uint64_t id = OTHER_LIBRARIES_GROUP;
    uint32_t added =
        table_intern(&collectives->groups, &id, sizeof id, sizeof(struct kineto_group));
    struct kineto_group *group = table_row(&collectives->groups, added);
    if (group && job.world_size == 2)
        group->size = 2;
    return added + 1;
}

/* A kernel launched before the trace began has no metadata, but its stream's other kernels may. */
static void give_groups(struct kineto_collectives *collectives, struct kineto_job job)
{
    enum { MAX_STREAMS = 1024 };
    struct table streams = {0};
    vector_each (&collectives->kernels, struct kineto_span, kernel) {
        if (!kernel->is_nccl) {
            kernel->call.group =
                kernel->call.group ? kernel->call.group : group_of_others(collectives, job);
            continue;
        }

        struct collective_stream *stream =
            table_put(&streams, &kernel->track, struct collective_stream);
        if (stream && kernel->call.group && kernel->call.group != stream->group)
            stream->group = stream->group ? NONE : kernel->call.group;
    }

    /* Past the limit, all streams are put in one group, to keep the work linear. */
    const struct table *ordered =
        table_count(&streams) <= MAX_STREAMS ? &streams : &(struct table){0};
    vector_each (&collectives->kernels, struct kineto_span, kernel) {
        struct collective_stream *stream =
            kernel->call.group ? NULL
                               : table_put(&streams, &kernel->track, struct collective_stream);
        if (stream && (!stream->group || stream->group == NONE))
            stream->group = group_for_stream(collectives, ordered, kernel->track, job);
        if (stream)
            kernel->call.group = stream->group;
    }
    table_free(&streams);
}

/* A process takes part in a collective once for each of its GPUs. So each GPU after its first gets
 * a copy of the group, and is compared with the GPU in the same place on the other ranks. */
static void divide_among_gpus(struct kineto_collectives *collectives)
{
    vector_each (&collectives->kernels, const struct kineto_span, kernel) {
        struct kineto_group *group = table_row(&collectives->groups, kernel->call.group - 1);
        uint32_t gpu = catalog_track(collectives->catalog, kernel->track)->gpu_plus_one;
        if (group && gpu)
            group->first_gpu = group->first_gpu ? MIN(group->first_gpu, gpu) : gpu;
    }

    vector_each (&collectives->kernels, struct kineto_span, kernel) {
        const struct kineto_group *group = table_row(&collectives->groups, kernel->call.group - 1);
        uint32_t gpu = catalog_track(collectives->catalog, kernel->track)->gpu_plus_one;
        if (!group || gpu <= group->first_gpu)
            continue;

        uint64_t id = group->id + ((uint64_t)(gpu - group->first_gpu) << 32);
        uint32_t number = table_intern(&collectives->groups, &id, sizeof id, sizeof *group);
        struct kineto_group *copy = table_row(&collectives->groups, number);
        if (copy)
            *copy = (struct kineto_group){id, group->name, group->ranks, .size = group->size,
                                          .gpu_place = gpu - group->first_gpu};
        kernel->call.group = number + 1;
    }
}

/* Names the site after the call. Its category is the kernel's function, if that is different. */
static uint32_t site_of(struct catalog *catalog, const struct kineto_span *kernel)
{
    const char *name = catalog_site(catalog, kernel->site)->name;
    const char *own = function_of_kernel(name);
    bool is_any_collective = !kernel->is_nccl || strstr(name, "Generic"); /* RCCL's runs all */
    const char *function = kernel->call.function              ? kernel->call.function
                           : own == name && is_any_collective ? SOME_COLLECTIVE
                                                              : own;
    return catalog_add_site(catalog, (struct site){.name = function,
                                                   .group = strcmp(function, own) ? own : NULL,
                                                   .type = operation_words[GT_OPERATION_COLLECTIVE],
                                                   .origin = ORIGIN_GPU,
                                                   .activity = ACTIVITY_COMMUNICATION});
}

/* The same, but it looks at each name only once. */
static uint32_t known_site_of(struct table *known, struct catalog *catalog,
                              const struct kineto_span *kernel)
{
    struct known_site {
        struct known_site_key {
            const char *function;
            uint64_t kernel;
        } key;
        uint32_t site; /* + 1 */
    };

    struct known_site_key key = {kernel->call.function, kernel->site};
    struct known_site *row = table_put(known, &key, struct known_site);
    if (row && !row->site)
        row->site = site_of(catalog, kernel) + 1;
    return row ? row->site - 1 : NONE;
}

static struct call_count *call_count_of(struct table *all, const struct kineto_span *kernel)
{
    struct call_count_key key = {kernel->call.group, kernel->site};
    return table_put(all, &key, struct call_count);
}

static bool is_sync_point(const struct catalog *catalog, const struct kineto_span *kernel)
{
    return kernel->site != NONE &&
           function_named(catalog_site(catalog, kernel->site)->name)->synchronizes;
}

/* Gives each kernel its site, and finds the groups whose sequence numbers cannot be used because
 * they are missing or repeated, as they are in a CUDA graph's replays. Nor can those of a file with
 * no rank, since it may be of another run. */
static void check_sequences(struct kineto_collectives *collectives, struct table *all)
{
    const struct process *process = catalog_process(collectives->catalog, collectives->process);
    bool has_no_rank = process->import.rank_source == RANK_MISSING;
    struct table sites = {0};
    vector_each (&collectives->kernels, struct kineto_span, kernel) {
        kernel->site = known_site_of(&sites, collectives->catalog, kernel);
        struct kineto_group *group = table_row(&collectives->groups, kernel->call.group - 1);
        struct call_count *calls = call_count_of(all, kernel);
        if (!group || !calls)
            continue;

        group->has_kernels = true;
        group->lacks_sequences |= is_sync_point(collectives->catalog, kernel) &&
                                  (has_no_rank || kernel->call.sequence <= calls->last_sequence);
        calls->last_sequence = kernel->call.sequence;
    }
    table_free(&sites);
}

/* Returns the place of `rank` in a list such as "[0, 2, 4]". PyTorch cuts a long list short with
 * dots, and then the rank itself serves to tell the members apart. */
static uint32_t rank_within(const char *list, int64_t rank)
{
    uint32_t place = 0;
    const char *next = list && !strstr(list, "...") ? list : "";
    for (char *end; (next = strpbrk(next, "0123456789")); next = end, place++)
        if (strtoll(next, &end, 10) == rank)
            return place;
    return (uint32_t)rank;
}

static void add_members(struct kineto_collectives *collectives)
{
    int64_t rank = catalog_process(collectives->catalog, collectives->process)->rank;
    table_each (&collectives->groups, struct kineto_group, group) {
        struct member member = {
            .key = {group->id, collectives->process, rank_within(group->ranks, rank)},
            .name = group->name,
            .size = group->size,
            .device = NONE,
            .gpu_place = group->gpu_place,
            .numbering = group->lacks_sequences ? NUMBERING_BY_ORDER : NUMBERING_IMPORTED,
        };
        group->member =
            group->has_kernels ? catalog_add_member(collectives->catalog, member) : NONE;
    }
}

/* A number is left out after each cycle, since ranks' cycles are matched one by one. */
static uint64_t next_in_order(struct call_count *calls, const struct kineto_span *kernel)
{
    calls->count += calls->count && calls->cycle != kernel->cycle;
    calls->cycle = kernel->cycle;
    return ++calls->count;
}

static void pass_operation(struct kineto_collectives *collectives, struct table *all,
                           const struct kineto_span *kernel)
{
    const struct kineto_call *call = &kernel->call;
    const struct kineto_group *group = table_row(&collectives->groups, call->group - 1);
    struct call_count *calls = call_count_of(all, kernel);
    if (!group || !calls || group->member == NONE) {
        sink_add_count(collectives->sink, COUNTER_OVER_LIMIT, 1);
        return;
    }

    struct operation operation = {
        .site = kernel->site,
        .process = collectives->process,
        .member = group->member,
        .peer = -1,
        .id = kernel->correlation,
        .bytes = kineto_call_bytes(call, group->size),
        .timing = TIMING_DEVICE,
        .start_ns = kernel->start_ns,
        .duration_ns = kernel->duration_ns,
        OPERATION_UNMEASURED,
    };
    if (operation.bytes) {
        operation.datatype = text_intern(&collectives->catalog->names, call->type->name);
        operation.count = operation.bytes / call->type->bytes;
    }

    if (is_sync_point(collectives->catalog, kernel) &&
        !(kernel->is_nccl && collectives->nccl_is_matched))
        operation.sequence = group->lacks_sequences ? next_in_order(calls, kernel) : call->sequence;
    sink_operation(collectives->sink, &operation);
}

static int by_start(const void *left, const void *right)
{
    const struct kineto_span *a = left;
    const struct kineto_span *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->correlation, b->correlation);
}

void kineto_collectives_finish(struct kineto_collectives *collectives, struct kineto_job job)
{
    vector_sort(&collectives->kernels, struct kineto_span, by_start);
    kineto_collectives_join(collectives);
    give_groups(collectives, job);
    divide_among_gpus(collectives);

    struct table counts = {0};
    check_sequences(collectives, &counts);
    add_members(collectives);
    vector_each (&collectives->kernels, const struct kineto_span, kernel)
        pass_operation(collectives, &counts, kernel);
    table_free(&counts);
}
