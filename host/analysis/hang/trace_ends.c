/* Putting the ends of the ranks' traces in order, to tell which ranks died first. */
#include <math.h>

#include "analysis/hang/wait_graph.h"
#include "event/liveness.h"

/* A member of a communicator shows that it is alive five times a second, and a kill costs its trace
 * up to a quarter second more. Other processes show it once a second. */
static const double MARGIN_NS = 0.6e9;
static const double QUIET_MARGIN_NS = 1e9;

/* One that still holds its trace open may only be slow to write it. */
static const double HELD_MARGIN_NS = 5e9;

/* Allowed for the wall clocks of different hosts, where no operation tells. */
static const double WALL_ERROR_NS = 1.5e9;
enum { COMPARED_OPERATIONS = 8 };

static double wall_ns(const struct rank *rank, const struct history_entry *entry)
{
    return (double)entry->end_ns + (double)rank->process->epoch_offset_ns;
}

/* How far apart two ranks' wall clocks put the ends of their latest operations, at the least; -1 if
 * they share none. A receive may rightly end long after its send. */
static double skew_ns(const struct rank *rank, const struct strand *strand,
                      const struct rank *other, const struct strand *theirs)
{
    bool receives = !text_compare(strand->function->name, "Recv");
    uint64_t highest = MIN(strand->history.highest, theirs->history.highest);
    double least_ns = -1;
    for (uint64_t back = 0; back < MIN(highest, COMPARED_OPERATIONS); back++) {
        const struct history_entry *a = history_find(&strand->history, highest - back);
        const struct history_entry *b = history_find(&theirs->history, highest - back);
        if (!a || !b || a->duration_ns < 0 || b->duration_ns < 0)
            continue;

        double later_ns = wall_ns(rank, a) - wall_ns(other, b);
        double ns = fabs(receives ? MIN(later_ns, WALL_ERROR_NS / 2) : later_ns);
        least_ns = least_ns < 0 ? ns : MIN(least_ns, ns);
    }
    return least_ns;
}

/* Pipeline stages share no collective, so their clocks are never aligned. But ranks finish an
 * operation together, which shows whether the wall clocks can be trusted. */
static double wall_error_between_hosts_ns(const struct ranks *ranks)
{
    double most_ns = -1;
    vector_each (&ranks->communicators, const struct communicator, communicator) {
        communicator_each (communicator, rank) {
            vector_each (&rank->strands, const struct strand *, strand) {
                const struct function *function = (*strand)->function;
                const struct rank *other = function->meets ? communicator->ranks : NULL;
                if (!text_compare(function->name, "Recv"))
                    other = communicator_rank(communicator, (*strand)->key.peer);

                const struct strand *theirs = other && other->process->host != rank->process->host
                                                  ? rank_match(ranks, other, rank, *strand)
                                                  : NULL;
                if (theirs)
                    most_ns = fmax(most_ns, skew_ns(rank, *strand, other, theirs));
            }
        }
    }
    return most_ns < 0 ? WALL_ERROR_NS : 2 * most_ns;
}

static void set_ends(struct wait_graph *graph)
{
    const char *host = (*vector_at(&graph->waiters, struct waiter *, 0))->rank.process->host;
    bool on_one_host = true;
    double aligned_error_ns = 0;
    waiters_each (&graph->waiters, waiter) {
        const struct alignment *alignment = &waiter->rank.process->alignment;
        double error_ns = alignment->source ? 2 * (double)alignment_error_ns(alignment) : HUGE_VAL;
        aligned_error_ns = MAX(aligned_error_ns, error_ns);
        on_one_host &= waiter->rank.process->host == host;
    }

    double wall_error_ns = on_one_host ? 0 : wall_error_between_hosts_ns(graph->ranks);
    bool aligned = aligned_error_ns < wall_error_ns;
    graph->margin_ns = MARGIN_NS + MIN(aligned_error_ns, wall_error_ns);
    waiters_each (&graph->waiters, waiter) {
        const struct process *process = waiter->rank.process;
        if (process->alive_ns && (aligned || process->epoch_offset_ns))
            waiter->ended_ns =
                (double)process->alive_ns +
                (double)(aligned ? alignment_offset_ns(&process->alignment, process->alive_ns)
                                 : process->epoch_offset_ns);
    }
}

static int by_end(const void *left, const void *right)
{
    return COMPARE((*(struct waiter *const *)left)->ended_ns,
                   (*(struct waiter *const *)right)->ended_ns);
}

/* A file that grew while the job's were read looks older than those read after it. */
static bool may_have_died(const struct waiter *waiter)
{
    return waiter->ended_ns != 0 && liveness_of(waiter->rank.process) >= TRACER_STOPPED;
}

/* One that still holds its file may only have a slow disk. */
static double sure_end_ns(const struct wait_graph *graph, const struct waiter *waiter)
{
    return waiter->ended_ns + graph->margin_ns + (waiter->rank.member ? 0 : QUIET_MARGIN_NS) +
           (waiter->rank.process->is_held ? HELD_MARGIN_NS : 0);
}

/* They are those before the first clear gap, if they are no majority: a job that is killed whole
 * has no gap, or only stragglers after one. */
void wait_graph_order_ends(struct wait_graph *graph)
{
    if (graph->failed || graph->repeats_a_rank || graph->waiters.count < 2)
        return;
    set_ends(graph);
    vector_sort(&graph->waiters, struct waiter *, by_end);

    const struct waiter *survivor = NULL;
    size_t dead = 0;
    double sure_ns = 0;
    waiters_each (&graph->waiters, waiter) {
        if (dead && !survivor && waiter->ended_ns >= sure_ns)
            survivor = waiter;
        if (!survivor && may_have_died(waiter)) {
            double own_ns = sure_end_ns(graph, waiter);
            sure_ns = dead++ ? MAX(sure_ns, own_ns) : own_ns;
        }
    }
    if (!survivor || dead > graph->waiters.count / 2)
        return;

    waiters_each (&graph->waiters, waiter)
        if (may_have_died(waiter) && waiter->ended_ns < survivor->ended_ns)
            waiter->earlier_ns = survivor->ended_ns - waiter->ended_ns;
}
