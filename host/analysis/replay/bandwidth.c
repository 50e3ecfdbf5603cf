/* Divides the time that copies were in flight into latency and queueing for a shared bandwidth.
 *
 * If copies queue, they take longer the more of them are in flight. So for each of a few latencies,
 * this finds the least bandwidth with which every copy would have arrived in time, and keeps the
 * pair that leaves the least of the flights unexplained. */
#include <math.h>

#include "analysis/replay/fit.h"

enum { LATENCIES = 6, HALVINGS = 14, FLIGHTS_FOR_LATENCY = 1024 };

/* A limit on the bandwidth is believed only if it leaves this share of what latency alone leaves.
 */
static const double MAX_LEFT = 0.6;

struct flight {
    double issued_ns;
    double arrived_by_ns;
    double bytes;
    struct copy *copy;
};

void fitter_add_copy(struct fitter *fitter, uint32_t issue, uint32_t wait, double bytes)
{
    struct model *model = fitter->model;
    uint32_t *number = &model_segment(model, issue)->copy;
    struct copy added = {.issue = issue, .bytes = bytes, .arrived_by_ns = HUGE_VAL};
    model->needs_start = true;
    if (*number == NONE && (*number = model_append(model, &model->copies, added)) == NONE)
        return;

    struct copy *copy = vector_at(&model->copies, struct copy, *number);
    copy->arrived_by_ns = MIN(copy->arrived_by_ns, model_segment(model, wait)->end_ns);
    copy->was_awaited |= fitter->waits[wait].is_long;
}

static int by_issue(const void *left, const void *right)
{
    const struct flight *a = left;
    const struct flight *b = right;
    return a->issued_ns != b->issued_ns ? COMPARE(a->issued_ns, b->issued_ns)
                                        : COMPARE(a->arrived_by_ns, b->arrived_by_ns);
}

/* Returns the time of the awaited flights that these figures leave over, or HUGE_VAL if some copy
 * would have come too late. */
static double left_over_ns(const struct vector *flights, double latency_ns, double ns_per_byte)
{
    double free_ns = -HUGE_VAL;
    double left_ns = 0;
    vector_each (flights, const struct flight, flight) {
        free_ns = MAX(free_ns, flight->issued_ns) + flight->bytes * ns_per_byte;
        double spare_ns = flight->arrived_by_ns - free_ns - latency_ns;
        if (spare_ns < 0)
            return HUGE_VAL;
        left_ns += flight->copy->was_awaited ? spare_ns : 0;
    }
    return left_ns;
}

static double slowest_ns_per_byte(const struct vector *flights, double latency_ns, double high)
{
    double low = 0;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (left_over_ns(flights, latency_ns, middle) < HUGE_VAL)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* The first flights are enough to choose the latency. */
static double choose_ns_per_byte(const struct vector *all)
{
    const struct vector *flights =
        &(struct vector){all->items, MIN(all->count, FLIGHTS_FOR_LATENCY), 0};
    double shortest_ns = HUGE_VAL;
    double highest = HUGE_VAL;
    double bytes = 0;
    const struct flight *first = flights->items;
    vector_each (flights, const struct flight, flight) {
        bytes += flight->bytes;
        shortest_ns = MIN(shortest_ns, flight->arrived_by_ns - flight->issued_ns);
        highest = MIN(highest, (flight->arrived_by_ns - first->issued_ns) / bytes);
    }

    double best = 0;
    double best_latency_ns = 0;
    double best_left_ns = MAX_LEFT * left_over_ns(flights, shortest_ns * (1 - 1e-9), 0);
    for (int i = LATENCIES - 1; i >= 0; i--) {
        double latency_ns = shortest_ns * i / LATENCIES;
        double ns_per_byte = slowest_ns_per_byte(flights, latency_ns, highest);
        double left_ns = left_over_ns(flights, latency_ns, ns_per_byte);
        if (left_ns < best_left_ns) {
            best = ns_per_byte;
            best_latency_ns = latency_ns;
            best_left_ns = left_ns;
        }
    }
    return best > 0 && left_over_ns(all, best_latency_ns, best) == HUGE_VAL
               ? slowest_ns_per_byte(all, best_latency_ns, best)
               : best;
}

/* An awaited copy's latency is the rest of its flight. The others get the usual one, at most. */
static void set_latencies(struct model *model, const struct vector *flights)
{
    double free_ns = -HUGE_VAL;
    double awaited_ns = 0;
    double awaited = 0;
    vector_each (flights, const struct flight, flight) {
        free_ns = MAX(free_ns, flight->issued_ns) + flight->bytes * model->copy_ns_per_byte;
        flight->copy->latency_ns = MAX(flight->arrived_by_ns - free_ns, 0);
        awaited_ns += flight->copy->was_awaited ? flight->copy->latency_ns : 0;
        awaited += flight->copy->was_awaited;
    }

    vector_each (&model->copies, struct copy, copy)
        if (!copy->was_awaited)
            copy->latency_ns = MIN(copy->latency_ns, awaited_ns / MAX(awaited, 1));
}

void fit_bandwidth(struct model *model)
{
    struct vector flights = {0};
    vector_each (&model->copies, struct copy, copy) {
        struct flight flight = {model_segment(model, copy->issue)->end_ns, copy->arrived_by_ns,
                                copy->bytes, copy};
        model_append(model, &flights, flight);
    }

    if (flights.count) {
        vector_sort(&flights, struct flight, by_issue);
        model->copy_ns_per_byte = choose_ns_per_byte(&flights);
        set_latencies(model, &flights);
    }
    vector_free(&flights);
}
