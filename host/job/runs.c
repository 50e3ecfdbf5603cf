/* Joins a folder's files into runs, by the strongest evidence first.
 *
 * No one id is common to the ranks of every job: each host may have its own `gputap run`, and a
 * shell loop gives no id at all. Nor does a rerun always have a new id. But the ranks of a job run
 * at the same time and have different numbers, and a rerun repeats a number at a later time. */
#include "job/runs.h"

#include "base/clock.h"

/* With no id in common, ranks that did not run at the same time must be this close to be one run.
 */
static const int64_t MAX_GAP_NS = 600 * NS_PER_S;

/* What a rule says of `later`, given one of the runs that began before it, newest first. */
enum verdict { JOIN, LOOK_FURTHER, STAY_APART };

enum ranks_in_common {
    NO_RANK,
    SOME_RANK,
    RERUN_RANK /* the later run's trace of some rank took the place of the earlier's */
};

static enum ranks_in_common compare_ranks(const struct run *earlier, const struct run *later)
{
    enum ranks_in_common common = NO_RANK;
    table_each (&later->ranks, const struct run_rank, rank) {
        const struct run_rank *before = table_get(&earlier->ranks, &rank->rank);
        if (before && rank->reruns > before->reruns)
            return RERUN_RANK;
        common = before ? SOME_RANK : common;
    }
    return common;
}

static bool are_known_to_differ(const char *a, const char *b)
{
    return a && b && a != b;
}

static bool could_be_one_launch(const struct run *earlier, const struct run *later)
{
    return (!earlier->launched_ranks || !later->launched_ranks ||
            earlier->launched_ranks == later->launched_ranks) &&
           compare_ranks(earlier, later) == NO_RANK;
}

static enum verdict by_command(const struct run *earlier, const struct run *later)
{
    if (!later->id)
        return STAY_APART;
    return earlier->id == later->id ? JOIN : LOOK_FURTHER;
}

/* A rank's child processes have its number. Under `gputap run` they have been joined to it. */
static enum verdict by_overlap(const struct run *earlier, const struct run *later)
{
    if (later->began_ns > earlier->ended_ns)
        return LOOK_FURTHER;

    enum ranks_in_common common = compare_ranks(earlier, later);
    bool may_be_children = !earlier->id && !later->id && earlier->launcher == later->launcher;
    return common == NO_RANK || (common == SOME_RANK && may_be_children) ? JOIN : LOOK_FURTHER;
}

static enum verdict by_launcher_and_overlap(const struct run *earlier, const struct run *later)
{
    if (!later->launcher)
        return STAY_APART;
    return earlier->launcher == later->launcher ? by_overlap(earlier, later) : LOOK_FURTHER;
}

static enum verdict by_launcher(const struct run *earlier, const struct run *later)
{
    if (!later->launcher)
        return STAY_APART;
    if (earlier->launcher != later->launcher)
        return LOOK_FURTHER;
    return could_be_one_launch(earlier, later) ? JOIN : STAY_APART;
}

/* Short ranks may not overlap, and another tool's traces show only when they were saved. */
static enum verdict by_succession(const struct run *earlier, const struct run *later)
{
    bool is_near = later->origin != RUN_RECORDED || later->began_ns <= earlier->ended_ns ||
                   later->began_ns - earlier->ended_ns <= MAX_GAP_NS;
    return is_near && later->reruns <= earlier->reruns &&
                   !are_known_to_differ(earlier->launcher, later->launcher) &&
                   !are_known_to_differ(earlier->job, later->job) &&
                   could_be_one_launch(earlier, later)
               ? JOIN
               : STAY_APART;
}

typedef enum verdict rule(const struct run *earlier, const struct run *later);

static rule *const rules[] = {by_command, by_launcher_and_overlap, by_launcher, by_overlap,
                              by_succession};

/* A launcher's own process may be traced too, so the ids are those of the largest launch. */
static bool absorb(struct run *into, const struct run *run)
{
    if (run->launched_ranks > into->launched_ranks) {
        into->launched_ranks = run->launched_ranks;
        into->launcher = run->launcher;
    }
    into->id = into->id ? into->id : run->id;
    into->job = into->job ? into->job : run->job;
    into->ended_ns = MAX(into->ended_ns, run->ended_ns);
    into->reruns = MAX(into->reruns, run->reruns);

    vector_each (&run->files, const size_t, file)
        if (!vector_append(&into->files, file))
            return false;
    table_each (&run->ranks, const struct run_rank, rank) {
        struct run_rank *row = table_put(&into->ranks, &rank->rank, struct run_rank);
        if (!row)
            return false;
        row->reruns = MAX(row->reruns, rank->reruns);
    }
    return true;
}

static struct run *find_earlier(struct run *all, size_t count, const struct run *later, rule *judge)
{
    for (size_t i = count; i > 0 && all[i - 1].origin == later->origin; i--) {
        enum verdict verdict = judge(&all[i - 1], later);
        if (verdict != LOOK_FURTHER)
            return verdict == JOIN ? &all[i - 1] : NULL;
    }
    return NULL;
}

static bool apply(struct runs *runs, rule *judge)
{
    struct run *all = runs->all.items;
    size_t kept = 0;
    bool is_whole = true;
    for (size_t i = 0; i < runs->all.count; i++) {
        struct run *earlier = find_earlier(all, kept, &all[i], judge);
        if (earlier) {
            is_whole &= absorb(earlier, &all[i]);
            run_free(&all[i]);
        } else {
            all[kept++] = all[i];
        }
    }
    runs->all.count = kept;
    return is_whole;
}

static int by_origin_and_start(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;
    if (a->origin != b->origin)
        return COMPARE(a->origin, b->origin);
    return a->began_ns != b->began_ns
               ? COMPARE(a->began_ns, b->began_ns)
               : COMPARE(*(const size_t *)a->files.items, *(const size_t *)b->files.items);
}

gt_status runs_join(struct runs *runs)
{
    vector_sort(&runs->all, struct run, by_origin_and_start);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (!apply(runs, rules[i]))
            return FAIL_NO_MEMORY();
    return GT_OK;
}

void run_free(struct run *run)
{
    vector_free(&run->files);
    table_free(&run->ranks);
}

void runs_free(struct runs *runs)
{
    vector_each (&runs->all, struct run, run)
        run_free(run);
    vector_free(&runs->all);
    table_free(&runs->texts);
    ZSTD_freeDCtx(runs->decompressor);
}
