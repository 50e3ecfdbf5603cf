/* Counts collectives, and their failures, time and bytes. */
#include "monitor/health/state.h"

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct traffic *traffic = CONTAINER_OF(sink, struct traffic, sink);
    struct traffic_totals *totals = &traffic->totals;
    if (operation->member == NONE)
        return;

    traffic->latest_site = operation->site;
    if (operation->failed) {
        totals->failed++;
        return;
    }

    totals->completed++;
    totals->last_success_ns =
        MAX(totals->last_success_ns, operation->start_ns + operation->duration_ns);
    if (operation->timing != TIMING_NONE) {
        totals->timed++;
        totals->total_ns += (double)operation_counted_ns(operation);
        totals->bytes += (double)operation->bytes;
    }
}

void traffic_init(struct traffic *traffic, const struct catalog *catalog)
{
    *traffic = (struct traffic){
        .sink = {.operation = take_operation}, .catalog = catalog, .latest_site = NONE};
}

static const char *backend_of(const struct site *site)
{
    static const struct {
        const char *category;
        const char *backend;
    } known[] = {{"mpi", "mpi"}, {"COLL", "nccl"}, {"CE_COLL", "nccl"}, {"P2P", "nccl"}};

    for (size_t i = 0; site && i < COUNT_OF(known); i++)
        if (!text_compare(site->group, known[i].category))
            return known[i].backend;
    return site ? "custom" : NULL;
}

struct traffic_reading traffic_read(const struct traffic *traffic, const struct vector *open)
{
    struct traffic_reading reading = {.totals = traffic->totals};
    uint32_t site = traffic->latest_site;
    vector_each (open, const struct operation, operation) {
        reading.pending++;
        site = operation->site;
    }
    reading.backend = backend_of(catalog_site(traffic->catalog, site));

    table_each (&traffic->catalog->members, const struct member, member)
        reading.largest_group = MAX(reading.largest_group, member->size);
    return reading;
}

struct traffic_totals traffic_since(struct traffic_totals now, struct traffic_totals before)
{
    now.completed -= before.completed;
    now.failed -= before.failed;
    now.timed -= before.timed;
    now.total_ns -= before.total_ns;
    now.bytes -= before.bytes;
    return now;
}
