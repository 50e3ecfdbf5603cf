/* Collects a job's events for an export, orders its tracks, and calls the format's writer. */
#include "export/timeline/export.h"

#include "export/spool/spool.h"
#include "report/report.h"

/* Viewers read microseconds into doubles, which keep nanoseconds only below this. It is 13 days. */
#define LATEST_EXACT_NS (INT64_C(1) << 50)

static void add_to_flows(struct spool *spool, const struct spooled *spooled)
{
    flows_add(&CONTAINER_OF(spool, struct exporter, spool)->flows, spool->catalog, spooled);
}

struct sink *exporter_start(struct exporter *exporter, const struct catalog *catalog)
{
    *exporter = (struct exporter){0};
    flows_init(&exporter->flows);
    spool_init(&exporter->spool, catalog);
    exporter->spool.sink.wants_arguments = true;
    exporter->spool.sink.next = export_operations_start(&exporter->operations);
    exporter->spool.added = add_to_flows;
    return &exporter->spool.sink;
}

static bool order_tracks(struct exporter *exporter)
{
    if (!track_order(&exporter->spool, &exporter->tracks) ||
        !vector_reach(&exporter->positions, uint32_t, exporter->spool.extents.count))
        return false;

    uint32_t position = 0;
    vector_each (&exporter->tracks, const struct ordered_track, entry)
        *vector_at(&exporter->positions, uint32_t, entry->number) = position++;
    return true;
}

static bool any_lost(const uint64_t *counters)
{
    return counters[COUNTER_DROPPED] || counters[COUNTER_INVALID] ||
           counters[COUNTER_SAMPLED_OUT] || counters[COUNTER_PAUSED] ||
           counters[COUNTER_SKIPPED_ITERATIONS] || counters[COUNTER_DAMAGED_CHUNKS] ||
           counters[COUNTER_OVERWRITTEN];
}

gt_status exporter_finish(struct exporter *exporter, gt_format format, FILE *out)
{
    struct spool *spool = &exporter->spool;
    spool_close(spool);
    flows_join(&exporter->flows, any_lost(spool->counters));
    if (!order_tracks(exporter))
        return FAIL_NO_MEMORY();

    /* Perfetto drops negative times. */
    if (spool->first_ns < 0 || spool->last_ns > LATEST_EXACT_NS)
        exporter->base_ns = spool->first_ns;

    gt_status status = spool_status(spool);
    if (status == GT_OK)
        status = (format == GT_FORMAT_PERFETTO ? perfetto_write : chrome_write)(exporter, out);
    return status == GT_OK ? report_finish(out) : status;
}

void exporter_free(struct exporter *exporter)
{
    spool_free(&exporter->spool);
    export_operations_free(&exporter->operations);
    flows_free(&exporter->flows);
    vector_free(&exporter->tracks);
    vector_free(&exporter->positions);
}
