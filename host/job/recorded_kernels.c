/* The sink that gathers a recording's communication kernels. */
#include "job/recorded_kernels.h"

#include "event/communication.h"
#include "gtap/reader.h"
#include "import/kineto/collectives.h"

struct gatherer {
    struct sink sink;
    struct kineto_collectives collectives;
    bool has_other_library; /* than NCCL, whose plugin reports its collectives */
    bool is_sampled;
};

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct gatherer *gatherer = CONTAINER_OF(sink, struct gatherer, sink);
    const struct catalog *catalog = gatherer->collectives.catalog;
    const struct track *track = catalog_track(catalog, batch->track);
    if (track->origin != ORIGIN_GPU || batch->columns)
        return;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        const struct site *site = catalog_site(catalog, event->site);
        if (site->activity != ACTIVITY_COMMUNICATION || site->kind != EVENT_SPAN)
            continue;

        gatherer->collectives.process = track->process;
        gatherer->has_other_library = gatherer->has_other_library || !kernel_is_nccl(site->name);
        kineto_collectives_add(&gatherer->collectives, event, batch->track,
                               (struct kineto_call){0});
    }
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    CONTAINER_OF(sink, struct gatherer, sink)->is_sampled |=
        amount && (counter == COUNTER_SAMPLED_OUT || counter == COUNTER_OVERWRITTEN);
}

gt_status recorded_kernels_read(struct input *input, struct catalog *catalog, struct sink *sink)
{
    struct gatherer gatherer = {
        .sink = {.events = take_events, .count = take_count, .takes_columns = true, .next = sink},
        .collectives = {.catalog = catalog, .sink = &(struct sink){0}}};
    uint32_t members = table_count(&catalog->members);
    gt_status status = gtap_read(input, catalog, &gatherer.sink);

    gatherer.collectives.sink = sink;
    gatherer.collectives.nccl_is_matched = table_count(&catalog->members) > members;
    if (status == GT_OK && gatherer.has_other_library && !gatherer.is_sampled)
        kineto_collectives_finish(&gatherer.collectives, (struct kineto_job){0});
    kineto_collectives_free(&gatherer.collectives);
    return status;
}
