/* Finds the job's critical path, by joining the pieces of it that each rank's profile has.
 *
 * At a collective the path crosses to the rank that arrived last, which is the one that spent the
 * least time in it. Only durations are added up, so the ranks' clocks need not agree. */
#include <stdlib.h>

#include "analysis/snapshot/snapshot.h"

struct link_ref {
    uint32_t process;
    uint32_t link;
};

/* The search's state for one link. */
struct crossing {
    struct link_ref to; /* itself, or the link of a rank that arrived later */
    int64_t length_ns;  /* of the path that ends with it */
    enum { UNSEEN, UNDER_WAY, MEASURED, COUNTED } state;
};

struct known_sequence {
    struct sequence_name {
        uint64_t communicator;
        const char *function;
        uint64_t process;
    } key;
    const struct collective_sequence *calls;
    uint64_t communicator; /* differs from the key's if an imported one was divided */
    size_t members;
};

/* The rank that arrived last at one collective, and the time that it spent there. */
struct last_arrival {
    struct sync_point_key {
        uint64_t communicator;
        const char *function;
        uint64_t sequence;
    } key;
    struct link_ref place;
    int64_t ns;
    uint64_t ranks;   /* whose traces have the collective */
    uint64_t members; /* of its communicator, that have a trace */
    bool kept_others_waiting;
};

struct search {
    gt_snapshot *snapshot;
    const struct catalog *catalog;
    struct crossing **crossings; /* by process and link */
    struct table sequences;
    struct table last_arrivals;
};

static const struct profile *profile_of(const struct search *search, uint32_t process)
{
    return &vector_at(&search->snapshot->ranks, struct rank_row, process)->profile;
}

static const struct path_link *link_at(const struct search *search, struct link_ref place)
{
    return vector_at(&profile_of(search, place.process)->tables[PROFILE_LINKS], struct path_link,
                     place.link);
}

static struct crossing *crossing_at(const struct search *search, struct link_ref place)
{
    return place.link == NONE ? NULL : &search->crossings[place.process][place.link];
}

static const struct path_time *time_at(const struct search *search, struct link_ref place,
                                       uint32_t index)
{
    return vector_at(&profile_of(search, place.process)->tables[PROFILE_PATH_TIMES],
                     struct path_time, link_at(search, place)->first_time + index);
}

static int64_t own_ns(const struct search *search, struct link_ref place)
{
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < link_at(search, place)->time_count; i++)
        total_ns = sum_ns(total_ns, time_at(search, place, i)->ns);
    return total_ns;
}

static void list_sequences(struct search *search, const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator) {
        communicator_each (communicator, rank) {
            rank_each_sequence (rank, calls) {
                struct sequence_name key = {rank->member->key.communicator,
                                            snapshot_name(search->snapshot, calls->key.name),
                                            rank->member->key.process};
                struct known_sequence *known = snapshot_intern(search->snapshot, &search->sequences,
                                                               key, struct known_sequence);
                if (known && !communicator->repeats_a_rank)
                    *known =
                        (struct known_sequence){key, calls, communicator->id, communicator->count};
            }
        }
    }
}

/* Returns NULL unless the link is a collective that is matched with other ranks'. */
static struct last_arrival *last_arrival_at(struct search *search, struct link_ref place)
{
    const struct path_link *link = link_at(search, place);
    if (!link->sequence)
        return NULL;

    struct sequence_name name = {
        link->communicator,
        snapshot_name(search->snapshot,
                      profile_text(profile_of(search, place.process), link->function)),
        place.process};
    const struct known_sequence *known = table_get(&search->sequences, &name);
    if (!known || !known->calls || !known->calls->history.added)
        return NULL;

    struct sync_point_key key = {known->communicator, name.function,
                                 sequence_renumbered(known->calls, link->sequence)};
    struct last_arrival *last =
        key.sequence
            ? snapshot_intern(search->snapshot, &search->last_arrivals, key, struct last_arrival)
            : NULL;
    if (last)
        last->members = known->members;
    return last;
}

#define EACH_LINK(search, place)                                                          \
    for (struct link_ref place = {0}; place.process < (search)->snapshot->ranks.count;    \
         place.process++)                                                                 \
        for (place.link = 0;                                                              \
             place.link < profile_of(search, place.process)->tables[PROFILE_LINKS].count; \
             place.link++)

/* Returns how long after the start of its trace a rank came to a collective. */
static int64_t traced_for_ns(const struct search *search, struct link_ref place)
{
    return MAX(
        link_at(search, place)->start_ns - profile_of(search, place.process)->figures.first_ns, 0);
}

static struct arrivals *arrivals_of(const struct search *search, struct link_ref place)
{
    return &vector_at(&search->snapshot->ranks, struct rank_row, place.process)->arrivals;
}

/* If the wait began before the last rank's trace did, the traces started at different times. Then
 * that rank was late only by how much longer it took from its own start. */
static void add_wait(const struct search *search, struct link_ref place, struct last_arrival *last,
                     int64_t waited_ns)
{
    int64_t last_ns = traced_for_ns(search, last->place);
    int64_t late_ns =
        waited_ns > last_ns ? MAX(last_ns - traced_for_ns(search, place), 0) : waited_ns;
    int64_t exposed_ns = CLAMP(link_at(search, place)->exposed_ns - last->ns, 0, waited_ns);

    struct arrivals *own = arrivals_of(search, place);
    own->exposed_wait_ns = sum_ns(own->exposed_wait_ns, exposed_ns);
    own->start_wait_ns = sum_ns(own->start_wait_ns, MIN(exposed_ns, waited_ns - late_ns));

    /* The rank that really came last may be one whose trace lacks this collective. */
    if (last->ranks < last->members)
        return;

    struct arrivals *theirs = arrivals_of(search, last->place);
    const struct rank_row *rank =
        vector_at(&search->snapshot->ranks, struct rank_row, place.process);
    bool is_by_gpu = rank->process.import.rank_source != NOT_IMPORTED; /* each is matched apart */
    size_t gpus = is_by_gpu ? MAX(rank->profile.tables[PROFILE_GPUS].count, 1) : 1;
    int64_t others = (int64_t)((last->ranks - 1) * gpus);
    theirs->came_last += !last->kept_others_waiting;
    theirs->kept_waiting_ns = sum_ns(theirs->kept_waiting_ns, late_ns / others);
    theirs->started_late_ns = sum_ns(theirs->started_late_ns, (waited_ns - late_ns) / others);
    last->kept_others_waiting = true;
}

static void find_crossings(struct search *search)
{
    EACH_LINK (search, place) {
        struct last_arrival *last = last_arrival_at(search, place);
        if (last && (!last->ranks++ || own_ns(search, place) < last->ns)) {
            last->place = place;
            last->ns = own_ns(search, place);
        }
    }

    EACH_LINK (search, place) {
        struct last_arrival *last = last_arrival_at(search, place);
        int64_t waited_ns = last ? own_ns(search, place) - last->ns : 0;
        crossing_at(search, place)->to = waited_ns > 0 ? last->place : place;

        struct rank_row *rank = vector_at(&search->snapshot->ranks, struct rank_row, place.process);
        rank->waited_for_ranks_ns = sum_ns(rank->waited_for_ranks_ns, waited_ns);
        rank->arrivals.collectives += last && last->ranks > 1 && last->ranks >= last->members;
        if (waited_ns > 0)
            add_wait(search, place, last, waited_ns);
    }
}

static struct link_ref before(const struct search *search, struct link_ref place)
{
    struct link_ref to = crossing_at(search, place)->to;
    return (struct link_ref){to.process, link_at(search, to)->before};
}

/* Returns the length of the path that ends at a link. Inconsistent traces' cycles are cut. */
static int64_t length_ns(struct search *search, struct link_ref end, struct vector *stack)
{
    struct link_ref place = end;
    struct crossing *crossing;
    for (; (crossing = crossing_at(search, place)) && crossing->state == UNSEEN;
         place = before(search, place)) {
        crossing->state = UNDER_WAY;
        snapshot_add(search->snapshot, stack, place);
    }

    int64_t total_ns = crossing ? crossing->length_ns : 0;
    while (stack->count > 0) {
        crossing = crossing_at(search, *vector_at(stack, struct link_ref, --stack->count));
        total_ns = sum_ns(total_ns, own_ns(search, crossing->to));
        *crossing = (struct crossing){crossing->to, total_ns, MEASURED};
    }
    return total_ns;
}

/* Walks back from a link, and adds the path's time to the snapshot by name, part and rank. */
static void add_entries(struct search *search, struct link_ref place)
{
    struct summed {
        struct summed_key {
            const char *name;
            uint32_t part;
            uint32_t process;
        } key;
        int64_t ns;
    };

    gt_snapshot *snapshot = search->snapshot;
    struct table sums = {0};
    for (struct crossing *crossing;
         (crossing = crossing_at(search, place)) && crossing->state != COUNTED;
         place = before(search, place)) {
        crossing->state = COUNTED;
        uint32_t process = crossing->to.process;

        for (uint32_t i = 0; i < link_at(search, crossing->to)->time_count; i++) {
            const struct path_time *time = time_at(search, crossing->to, i);
            struct summed_key key = {profile_text(profile_of(search, process), time->name),
                                     time->part, process};
            struct summed *sum = snapshot_intern(snapshot, &sums, key, struct summed);
            if (sum)
                sum->ns = sum_ns(sum->ns, time->ns);
        }
    }

    table_each (&sums, const struct summed, sum) {
        struct gt_path_entry entry = {sum->key.name, sum->key.part,
                                      catalog_process(search->catalog, sum->key.process)->rank,
                                      sum->ns};
        snapshot_add(snapshot, &snapshot->path, entry);

        struct gt_path_entry *of_rank =
            vector_reach(&snapshot->path_ranks, struct gt_path_entry, sum->key.process);
        snapshot->failed |= !of_rank;
        if (of_rank)
            *of_rank =
                (struct gt_path_entry){.rank = entry.rank, .ns = sum_ns(of_rank->ns, entry.ns)};
        snapshot->path_parts_ns[entry.part] = sum_ns(snapshot->path_parts_ns[entry.part], entry.ns);
        snapshot->path_length_ns = sum_ns(snapshot->path_length_ns, entry.ns);
    }

    size_t kept = 0;
    vector_each (&snapshot->path_ranks, const struct gt_path_entry, of_rank)
        if (of_rank->ns)
            *vector_at(&snapshot->path_ranks, struct gt_path_entry, kept++) = *of_rank;
    snapshot->path_ranks.count = kept;
    table_free(&sums);
}

/* The job ends with the rank whose path is longest. */
static void follow(struct search *search)
{
    struct vector stack = {0};
    struct link_ref longest = {0, NONE};
    int64_t longest_ns = 0;

    for (uint32_t process = 0; process < search->snapshot->ranks.count; process++) {
        struct link_ref end = {process, profile_of(search, process)->figures.last_link - 1};
        int64_t ns = length_ns(search, end, &stack);
        longest = ns > longest_ns ? end : longest;
        longest_ns = MAX(ns, longest_ns);
    }
    vector_free(&stack);
    add_entries(search, longest);
}

void snapshot_find_critical_path(gt_snapshot *snapshot, const struct catalog *catalog,
                                 const struct operations *operations)
{
    size_t processes = snapshot->ranks.count;
    struct search search = {.snapshot = snapshot,
                            .catalog = catalog,
                            .crossings = (struct crossing **)calloc(processes + 1, sizeof(void *))};
    struct ranks ranks = {0};
    bool ready = search.crossings && (!operations || ranks_arrange(&ranks, operations));
    bool whole = true;

    for (uint32_t process = 0; ready && process < processes; process++) {
        const struct profile *profile = profile_of(&search, process);
        whole &= profile->figures.timeline == TIMELINE_WHOLE && !profile->figures.has_no_path;
        search.crossings[process] =
            calloc(profile->tables[PROFILE_LINKS].count + 1, sizeof(struct crossing));
        ready = search.crossings[process];
    }

    if (ready && whole) {
        list_sequences(&search, &ranks);
        find_crossings(&search);
        follow(&search);
    }
    snapshot->failed |= !ready;

    for (size_t process = 0; search.crossings && process < processes; process++)
        free(search.crossings[process]);
    free((void *)search.crossings);
    table_free(&search.sequences);
    table_free(&search.last_arrivals);
    ranks_free(&ranks);
}
