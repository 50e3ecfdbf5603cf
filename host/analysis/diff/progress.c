/* Follows how many of a site's spans have ended by each time, in bounded memory, and divides the
 * kernel's wall time into blocks that hold equal numbers of them. */
#include "analysis/diff/wall_time.h"

#include <math.h>

#include "base/compare.h"

enum { MAX_MARKS = 2048, MIN_DIGESTS = 4, MIN_SAMPLES_OF_A_BLOCK = 8 };

/* Lanes in lockstep end their spans together, so a block needs a few spans from each lane. */
static const double MIN_SPANS_OF_A_LANE = 2;

struct mark {
    int64_t time_ns;
    double count; /* of the spans that ended since the previous mark */
};

static bool merge_mark(struct mark *into, struct mark mark, unsigned coarseness)
{
    if (((uint64_t)into->time_ns ^ (uint64_t)mark.time_ns) >> coarseness)
        return false;
    *into = (struct mark){MAX(into->time_ns, mark.time_ns), into->count + mark.count};
    return true;
}

/* Sorts the marks, and merges neighbours until half of the room is free. */
static void thin(struct marks *marks)
{
    vector_sort(&marks->items, struct mark, compare_int64);
    struct mark *items = marks->items.items;
    for (;; marks->coarseness++) {
        size_t kept = 0;
        for (size_t i = 0; i < marks->items.count; i++)
            if (kept == 0 || !merge_mark(&items[kept - 1], items[i], marks->coarseness))
                items[kept++] = items[i];
        marks->items.count = kept;
        if (kept <= MAX_MARKS / 2)
            return;
    }
}

static bool add_mark(struct marks *marks, struct mark mark)
{
    struct mark *last = vector_get(&marks->items, struct mark, marks->items.count - 1);
    if (last && merge_mark(last, mark, marks->coarseness))
        return true;
    if (marks->items.count == MAX_MARKS)
        thin(marks);
    return vector_append(&marks->items, &mark) != NULL;
}

bool progress_add(struct progress *progress, const struct event *event)
{
    struct mark mark = {event->time_ns + event->duration_ns, (double)event_turns(event)};
    progress->count += mark.count;
    progress->records++;
    return add_mark(&progress->spans, mark);
}

bool progress_add_digest(struct progress *progress, const struct moments *moments)
{
    progress->count += (double)moments->count;
    progress->records += (double)moments_events(moments);
    return add_mark(&progress->digests, (struct mark){moments->last_ns, (double)moments->count});
}

/* Sets the wall time at which each block ends. Progress between two marks is taken to be even. */
static void find_ends(const struct marks *marks, const struct intervals *running, double *ends_ns)
{
    double total = 0;
    vector_each (&marks->items, const struct mark, mark)
        total += mark->count;

    size_t block = 0;
    double done = 0;
    double wall_ns = 0;
    int64_t reached_ns = INT64_MIN;
    vector_each (&marks->items, const struct mark, mark) {
        double ns = (double)intervals_within_ns(running, reached_ns, mark->time_ns);
        for (; block < END_TO_END_BLOCKS; block++) {
            double due = total * (double)(block + 1) / END_TO_END_BLOCKS;
            if (due > done + mark->count)
                break;
            ends_ns[block] = wall_ns + ns * (due - done) / mark->count;
        }
        done += mark->count;
        wall_ns += ns;
        reached_ns = mark->time_ns;
    }
    ends_ns[END_TO_END_BLOCKS - 1] = (double)intervals_total_ns(running);
}

bool progress_add_pace(struct progress *progress, struct diff_series *pace)
{
    if (!vector_reach(&pace->blocks, struct span_block, END_TO_END_BLOCKS - 1))
        return false;

    /* A short sampled run has few digests, but the spans that it kept show its progress too. */
    bool by_digests = progress->digests.items.count >= MIN_DIGESTS || !progress->spans.items.count;
    struct marks *marks = by_digests ? &progress->digests : &progress->spans;
    double ends_ns[END_TO_END_BLOCKS] = {0};
    thin(marks);
    find_ends(marks, &progress->key.kernel->running, ends_ns);

    for (size_t i = 0; i < END_TO_END_BLOCKS; i++) {
        struct span_block *block = vector_at(&pace->blocks, struct span_block, i);
        block->count += progress->count / END_TO_END_BLOCKS;
        block->total_ns += ends_ns[i] - (i ? ends_ns[i - 1] : 0);
    }

    double of_a_lane = progress->records / fmax((double)progress->key.kernel->lanes, 1);
    double of_marks = (double)marks->items.count;
    if (!by_digests && progress->digests.items.count)
        of_marks /= MIN_SAMPLES_OF_A_BLOCK;
    double useful = fmin(of_a_lane / MIN_SPANS_OF_A_LANE, of_marks);
    pace->useful_blocks = pace->whole.count > 0 ? fmin(pace->useful_blocks, useful) : useful;
    pace->whole.count += progress->count;
    pace->whole.total_ns += ends_ns[END_TO_END_BLOCKS - 1];
    return true;
}
