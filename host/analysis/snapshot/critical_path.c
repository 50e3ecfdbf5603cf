/* The job's critical path, from the ranks' links.
 *
 * At a collective it crosses to the rank that came last, which is the one that spent the least time
 * in it. Only durations are added up, so the ranks' clocks need not agree. */
#include <stdlib.h>

#include "analysis/snapshot/snapshot.h"

struct place_on_path {
    uint32_t process;
    uint32_t link;
};

/* What holds for each link. */
struct crossing {
    struct place_on_path to; /* itself, unless another rank came later to its collective */
    int64_t length_ns;       /* of the path that ends with it */
    enum { UNSEEN, UNDER_WAY, MEASURED, COUNTED } state;
};

struct known_strand {
    struct strand_name {
        uint64_t communicator;
        const char *function;
        uint64_t process;
    } key;
    const struct strand *strand;
};

struct last_comer {
    struct meeting_key {
        uint64_t communicator;
        const char *function;
        uint64_t sequence;
    } key;
    struct place_on_path place;
    int64_t ns;
    bool any;
};

struct search {
    gt_snapshot *snapshot;
    const struct catalog *catalog;
    struct crossing **crossings; /* by process and link */
    struct table strands;
    struct table last_comers;
};

static const struct profile *profile_of(const struct search *search, uint32_t process)
{
    return &vector_at(&search->snapshot->ranks, struct rank_row, process)->profile;
}

static const struct path_link *link_at(const struct search *search, struct place_on_path place)
{
    return vector_at(&profile_of(search, place.process)->tables[PROFILE_LINKS], struct path_link,
                     place.link);
}

static struct crossing *crossing_at(const struct search *search, struct place_on_path place)
{
    return place.link == NONE ? NULL : &search->crossings[place.process][place.link];
}

static const struct path_share *share_at(const struct search *search, struct place_on_path place,
                                         uint32_t index)
{
    return vector_at(&profile_of(search, place.process)->tables[PROFILE_SHARES], struct path_share,
                     link_at(search, place)->first_share + index);
}

static int64_t own_ns(const struct search *search, struct place_on_path place)
{
    int64_t total_ns = 0;
    for (uint32_t i = 0; i < link_at(search, place)->shares; i++)
        total_ns = sum_ns(total_ns, share_at(search, place, i)->ns);
    return total_ns;
}

static void list_strands(struct search *search, const struct ranks *ranks)
{
    vector_each (&ranks->communicators, const struct communicator, communicator) {
        communicator_each (communicator, rank) {
            rank_each_sequence (rank, strand) {
                struct strand_name key = {communicator->id,
                                          snapshot_name(search->snapshot, strand->key.name),
                                          rank->member->key.process};
                struct known_strand *known =
                    snapshot_intern(search->snapshot, &search->strands, key, struct known_strand);
                if (known && !communicator->repeats_a_rank)
                    known->strand = strand;
            }
        }
    }
}

/* NULL unless the link is a collective that is matched with other ranks'. */
static struct last_comer *last_comer_to(struct search *search, struct place_on_path place)
{
    const struct path_link *link = link_at(search, place);
    if (!link->sequence)
        return NULL;

    struct strand_name name = {
        link->communicator,
        snapshot_name(search->snapshot,
                      profile_text(profile_of(search, place.process), link->function)),
        place.process};
    const struct known_strand *known =
        table_row(&search->strands, table_find(&search->strands, &name, sizeof name));
    if (!known || !known->strand || !known->strand->history.added)
        return NULL;

    struct meeting_key key = {name.communicator, name.function,
                              link->sequence + (uint64_t)known->strand->shift};
    return snapshot_intern(search->snapshot, &search->last_comers, key, struct last_comer);
}

#define EACH_LINK(search, place)                                                            \
    for (struct place_on_path place = {0}; place.process < (search)->snapshot->ranks.count; \
         place.process++)                                                                   \
        for (place.link = 0;                                                                \
             place.link < profile_of(search, place.process)->tables[PROFILE_LINKS].count;   \
             place.link++)

static void find_crossings(struct search *search)
{
    EACH_LINK (search, place) {
        struct last_comer *last = last_comer_to(search, place);
        if (last && (!last->any || own_ns(search, place) < last->ns))
            *last = (struct last_comer){last->key, place, own_ns(search, place), true};
    }

    EACH_LINK (search, place) {
        const struct last_comer *last = last_comer_to(search, place);
        int64_t waited_ns = last ? own_ns(search, place) - last->ns : 0;
        crossing_at(search, place)->to = waited_ns > 0 ? last->place : place;

        struct rank_row *rank = vector_at(&search->snapshot->ranks, struct rank_row, place.process);
        rank->for_peers_ns = sum_ns(rank->for_peers_ns, waited_ns);
    }
}

static struct place_on_path before(const struct search *search, struct place_on_path place)
{
    struct place_on_path to = crossing_at(search, place)->to;
    return (struct place_on_path){to.process, link_at(search, to)->before};
}

/* Traces that disagree could make a circle, which is cut. */
static int64_t length_ns(struct search *search, struct place_on_path end, struct vector *stack)
{
    struct place_on_path place = end;
    struct crossing *crossing;
    for (; (crossing = crossing_at(search, place)) && crossing->state == UNSEEN;
         place = before(search, place)) {
        crossing->state = UNDER_WAY;
        snapshot_add(search->snapshot, stack, place);
    }

    int64_t total_ns = crossing ? crossing->length_ns : 0;
    while (stack->count > 0) {
        crossing = crossing_at(search, *vector_at(stack, struct place_on_path, --stack->count));
        total_ns = sum_ns(total_ns, own_ns(search, crossing->to));
        *crossing = (struct crossing){crossing->to, total_ns, MEASURED};
    }
    return total_ns;
}

static void add_entries(struct search *search, struct place_on_path place)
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

        for (uint32_t i = 0; i < link_at(search, crossing->to)->shares; i++) {
            const struct path_share *share = share_at(search, crossing->to, i);
            struct summed_key key = {profile_text(profile_of(search, process), share->name),
                                     share->part, process};
            struct summed *sum = snapshot_intern(snapshot, &sums, key, struct summed);
            if (sum)
                sum->ns = sum_ns(sum->ns, share->ns);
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
    struct place_on_path longest = {0, NONE};
    int64_t longest_ns = 0;

    for (uint32_t process = 0; process < search->snapshot->ranks.count; process++) {
        struct place_on_path end = {process, profile_of(search, process)->figures.last_link - 1};
        int64_t ns = length_ns(search, end, &stack);
        longest = ns > longest_ns ? end : longest;
        longest_ns = MAX(ns, longest_ns);
    }
    vector_free(&stack);
    add_entries(search, longest);
}

void snapshot_find_path(gt_snapshot *snapshot, const struct catalog *catalog,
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
        whole &= profile->figures.timeline == TIMELINE_WHOLE;
        search.crossings[process] =
            calloc(profile->tables[PROFILE_LINKS].count + 1, sizeof(struct crossing));
        ready = search.crossings[process];
    }

    if (ready && whole) {
        list_strands(&search, &ranks);
        find_crossings(&search);
        follow(&search);
    }
    snapshot->failed |= !ready;

    for (size_t process = 0; search.crossings && process < processes; process++)
        free(search.crossings[process]);
    free((void *)search.crossings);
    table_free(&search.strands);
    table_free(&search.last_comers);
    ranks_free(&ranks);
}
