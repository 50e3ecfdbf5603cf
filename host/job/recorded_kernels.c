/* The sink that gathers a recording's communication kernels, and the ranges that launched them. */
#include "job/recorded_kernels.h"

#include "event/calls.h"
#include "event/communication.h"
#include "gtap/reader.h"
#include "import/kineto/kernels.h"

/* Only this many launches are kept before there is a sign that they will be needed. */
enum { FEW_LAUNCHES = 1 << 16 };

struct site_role {
    enum { UNSEEN, OTHER, KERNEL, COLLECTIVE, LAUNCH, OPERATOR } role;
    const char *function;
};

struct gatherer {
    struct sink sink;
    struct vector roles; /* by site */
    struct kineto_collectives collectives;
    struct kineto_kernels kernels;
    struct track_batches nowhere; /* the sinks have had the kernels already */
    bool is_sampled;
};

/* PyTorch's emit_nvtx makes a range for each operator, with a name such as aten::mm. */
static struct site_role role_of_site(const struct site *site, const char *patterns)
{
    if (site->kind != EVENT_SPAN || site->activity == ACTIVITY_MEMORY)
        return (struct site_role){OTHER, NULL};
    if (site->activity != ACTIVITY_NONE)
        return (struct site_role){site->activity == ACTIVITY_COMPUTE ? KERNEL : COLLECTIVE, NULL};
    if (is_api_call_category(site->group))
        return (struct site_role){
            call_type(site->name) == GT_OPERATION_KERNEL_LAUNCH ? LAUNCH : OTHER, NULL};
    if (site->origin == ORIGIN_HOST &&
        (strstr(site->name, "::") || communication_by_user(patterns, site->name)))
        return (struct site_role){OPERATOR, function_of_operator(site->name, patterns)};
    return (struct site_role){OTHER, NULL};
}

static void take_event(struct gatherer *gatherer, const struct event *event, uint32_t track)
{
    struct kineto_collectives *collectives = &gatherer->collectives;
    struct site_role *site = vector_reach(&gatherer->roles, struct site_role, event->site);
    if (!site)
        return;
    if (site->role == UNSEEN)
        *site = role_of_site(catalog_site(collectives->catalog, event->site),
                             collectives->catalog->communication);

    if (site->role == COLLECTIVE)
        kineto_collectives_add(collectives, event, track, (struct kineto_call){0});
    else if (site->role == OPERATOR)
        kineto_kernels_take_operator(&gatherer->kernels, event, track, site->function);
    else if (site->role == LAUNCH &&
             (gatherer->kernels.latest_communication || collectives->launches.count < FEW_LAUNCHES))
        kineto_collectives_take(collectives, KINETO_LAUNCH, NULL, event, track);
    else if (site->role == KERNEL && kineto_kernels_hold(&gatherer->kernels, event, track,
                                                         &(struct buffer){0}, &gatherer->nowhere))
        kineto_kernels_release(&gatherer->kernels, collectives, &gatherer->nowhere);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct gatherer *gatherer = CONTAINER_OF(sink, struct gatherer, sink);
    const struct track *track = catalog_track(gatherer->collectives.catalog, batch->track);
    gatherer->collectives.process = track->process;
    for (size_t i = 0; track->origin != ORIGIN_DEVICE && !batch->columns && i < batch->count; i++)
        take_event(gatherer, &batch->events[i], batch->track);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    CONTAINER_OF(sink, struct gatherer, sink)->is_sampled |=
        amount && (counter == COUNTER_SAMPLED_OUT || counter == COUNTER_OVERWRITTEN);
}

/* NCCL's kernels alone need no collectives made for them, since its plugin reports those. */
static bool has_other_library(const struct kineto_collectives *collectives)
{
    vector_each (&collectives->kernels, const struct kineto_span, kernel)
        if (!kernel->is_nccl)
            return true;
    return false;
}

gt_status recorded_kernels_read(struct input *input, struct catalog *catalog, struct sink *sink)
{
    struct sink none = {0};
    struct gatherer gatherer = {
        .sink = {.events = take_events, .count = take_count, .takes_columns = true, .next = sink},
        .collectives = {.catalog = catalog, .sink = &none},
        .nowhere.sink = &none};
    uint32_t members = table_count(&catalog->members);
    gt_status status = gtap_read(input, catalog, &gatherer.sink);

    kineto_kernels_release(&gatherer.kernels, &gatherer.collectives, &gatherer.nowhere);
    gatherer.collectives.sink = sink;
    gatherer.collectives.nccl_is_matched = table_count(&catalog->members) > members;
    if (status == GT_OK && !gatherer.is_sampled && has_other_library(&gatherer.collectives))
        kineto_collectives_finish(&gatherer.collectives, (struct kineto_job){0});

    kineto_collectives_free(&gatherer.collectives);
    kineto_kernels_free(&gatherer.kernels);
    track_batches_free(&gatherer.nowhere);
    vector_free(&gatherer.roles);
    return status;
}
