/* Puts the ends of the ranks' traces in order, to tell which ranks died first. */
#include <math.h>

#include "analysis/hang/wait_graph.h"
#include "event/liveness.h"

/* A member of a communicator shows that it is alive five times a second, and a kill costs its trace
 * up to a quarter second more. Other processes show it once a second. */
static const double MARGIN_NS = 0.6e9;
static const double QUIET_MARGIN_NS = 1e9;

/* A process that still has its trace locked may only be slow to write it. */
static const double LOCKED_MARGIN_NS = 5e9;

/* The assumed error between hosts' wall clocks, if no collective lets it be measured. */
static const double WALL_ERROR_NS = 1.5e9;
enum { COMPARED_OPERATIONS = 8 };

static double wall_ns(const struct rank *rank, const struct history_entry *entry)
{
    return (double)entry->end_ns + (double)rank->process->epoch_offset_ns;
}

/* Returns the least difference between two ranks' wall-clock ends of their latest operations, or -1
 * if they have none in common. A receive may rightly end long after its send. */
static double skew_ns(const struct rank *rank, const struct collective_sequence *calls,
                      const struct rank *other, const struct collective_sequence *theirs)
{
    bool receives = !text_compare(calls->function->name, "Recv");
    uint64_t highest = MIN(calls->history.highest, theirs->history.highest);
    double min_ns = -1;
    for (uint64_t back = 0; back < MIN(highest, COMPARED_OPERATIONS); back++) {
        const struct history_entry *a = history_find(&calls->history, highest - back);
        const struct history_entry *b = history_find(&theirs->history, highest - back);
        if (!a || !b || a->duration_ns < 0 || b->duration_ns < 0)
            continue;

        double later_ns = wall_ns(rank, a) - wall_ns(other, b);
        double ns = fabs(receives ? MIN(later_ns, WALL_ERROR_NS / 2) : later_ns);
        min_ns = min_ns < 0 ? ns : MIN(min_ns, ns);
    }
    return min_ns;
}

/* Pipeline stages share no collective, so their clocks are never aligned. But ranks finish an
 * operation together, which shows whether the wall clocks can be trusted. */
static double wall_error_between_hosts_ns(const struct ranks *ranks)
{
    double max_ns = -1;
    vector_each (&ranks->communicators, const struct communicator, communicator) {
        communicator_each (communicator, rank) {
            rank_each_sequence (rank, calls) {
                const struct function *function = calls->function;
                const struct rank *other = function->synchronizes ? communicator->ranks : NULL;
                if (!text_compare(function->name, "Recv"))
                    other = communicator_rank(communicator, calls->key.peer);

                const struct collective_sequence *theirs =
                    other && other->process->host != rank->process->host
                        ? rank_match(ranks, other, rank, calls)
                        : NULL;
                if (theirs)
                    max_ns = fmax(max_ns, skew_ns(rank, calls, other, theirs));
            }
        }
    }
    return max_ns < 0 ? WALL_ERROR_NS : 2 * max_ns;
}

static void set_ends(struct wait_graph *graph)
{
    const char *host = (*vector_at(&graph->nodes, struct wait_node *, 0))->rank.process->host;
    bool on_one_host = true;
    double aligned_error_ns = 0;
    each_node (&graph->nodes, node) {
        const struct alignment *alignment = &node->rank.process->alignment;
        double error_ns = alignment->source ? 2 * (double)alignment_error_ns(alignment) : HUGE_VAL;
        aligned_error_ns = MAX(aligned_error_ns, error_ns);
        on_one_host &= node->rank.process->host == host;
    }

    double wall_error_ns = on_one_host ? 0 : wall_error_between_hosts_ns(graph->ranks);
    bool aligned = aligned_error_ns < wall_error_ns;
    graph->margin_ns = MARGIN_NS + MIN(aligned_error_ns, wall_error_ns);
    each_node (&graph->nodes, node) {
        const struct process *process = node->rank.process;
        if (process->alive_ns && (aligned || process->epoch_offset_ns))
            node->ended_ns =
                (double)process->alive_ns +
                (double)(aligned ? alignment_offset_ns(&process->alignment, process->alive_ns)
                                 : process->epoch_offset_ns);
    }
}

static int by_end(const void *left, const void *right)
{
    return COMPARE((*(struct wait_node *const *)left)->ended_ns,
                   (*(struct wait_node *const *)right)->ended_ns);
}

/* A file that grew while the job's were read looks older than those read after it. */
static bool may_have_died(const struct wait_node *node)
{
    return node->ended_ns != 0 && liveness_of(node->rank.process) >= TRACER_STOPPED;
}

/* Returns the time after which another trace must end for this rank to have surely died earlier. */
static double sure_end_ns(const struct wait_graph *graph, const struct wait_node *node)
{
    return node->ended_ns + graph->margin_ns + (node->rank.member ? 0 : QUIET_MARGIN_NS) +
           (node->rank.process->is_locked ? LOCKED_MARGIN_NS : 0);
}

/* The ranks that died first are those whose traces end before the first clear gap, unless they are
 * a majority. A job that is killed as a whole has no gap, or only a few ranks after one. */
void wait_graph_order_ends(struct wait_graph *graph)
{
    if (graph->failed || graph->repeats_a_rank || graph->nodes.count < 2)
        return;
    set_ends(graph);
    vector_sort(&graph->nodes, struct wait_node *, by_end);

    const struct wait_node *survivor = NULL;
    size_t dead = 0;
    double sure_ns = 0;
    each_node (&graph->nodes, node) {
        if (dead && !survivor && node->ended_ns >= sure_ns)
            survivor = node;
        if (!survivor && may_have_died(node)) {
            double own_ns = sure_end_ns(graph, node);
            sure_ns = dead++ ? MAX(sure_ns, own_ns) : own_ns;
        }
    }
    if (!survivor || dead > graph->nodes.count / 2)
        return;

    each_node (&graph->nodes, node)
        if (may_have_died(node) && node->ended_ns < survivor->ended_ns)
            node->earlier_ns = survivor->ended_ns - node->ended_ns;
}
