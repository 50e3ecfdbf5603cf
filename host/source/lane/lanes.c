/* A tap's lanes as a source: opening and closing it, pausing it, and listing its open spans. */
#include <stdlib.h>

#include "source/lane/lane.h"

/* Audits can be this close together at the end, since stores cross the bus in microseconds. */
static const int64_t LAST_AUDITS_APART_NS = 5 * NS_PER_MS;
enum { LAST_AUDITS = 8 };

/* Otherwise the lane's spans may have ended, unknown to the host. */
static bool is_up_to_date(struct lanes *lanes, const struct lane *lane)
{
    return !lane->claim.in_gap && lane_has_chunk(lanes, lane) &&
           !lane_is_blocked(lanes->decoders[0], lane);
}

static void list_open(struct source *source, struct vector *spans)
{
    struct lanes *lanes = lanes_of(source);
    struct decoder *decoder = lanes->decoders[0];
    int64_t now_ns = decoder_read_clock(decoder);

    vector_each (&lanes->used, const struct used_lane, used) {
        const struct lane *lane = used->lane;
        bool is_known = lane->claim.depth && is_up_to_date(lanes, lane);
        for (uint32_t depth = 0; is_known && depth < lane->claim.depth; depth++) {
            const struct frame *frame = &lane->frames[depth];
            int64_t start_ns = view_time_ns(&decoder->view, frame->start_ticks);
            struct instance span = {
                .time_ns = start_ns,
                .duration_ns = MAX(now_ns - start_ns, 0),
                .value = frame->value,
                .has_value = frame->has_value,
                .place = lane->claim.place,
                .site = lane_names_site(&lanes->names, lane->claim.kernel, EVENT_SPAN, frame->site),
                .track = lane->claim.track,
            };
            instances_add(spans, &span);
            const struct site *site = catalog_site(lanes->setup.catalog, span.site);
            lanes->begins_idle_spans |= site && site->site_class == GT_SITE_IDLE;
        }
    }
}

/* A GT_SPAN is written only when it ends. So if a tap may time its idling with those, a silent lane
 * may be idle, and none is listed. */
static void list_between_spans(struct source *source, struct vector *spans)
{
    struct lanes *lanes = lanes_of(source);
    if (!lanes->begins_idle_spans && lane_names_have_idle_site(&lanes->names))
        return;

    int64_t now_ns = decoder_read_clock(lanes->decoders[0]);
    vector_each (&lanes->used, const struct used_lane, used) {
        const struct claim *claim = &used->lane->claim;
        struct instance silence = {
            .time_ns = now_ns, .place = claim->place, .site = NONE, .track = claim->track};
        if (claim->track != NONE && !claim->depth && !used->lane->is_wiped &&
            is_up_to_date(lanes, used->lane))
            vector_append(spans, &silence);
    }
}

static void set_paused(struct source *source, bool paused)
{
    struct lanes *lanes = lanes_of(source);
    lanes->paused = paused;
    tickets_publish_grant(&lanes->tickets, paused);
}

void lanes_free(struct source *source)
{
    struct lanes *lanes = lanes_of(source);
    vector_each (&lanes->used, const struct used_lane, used)
        free(used->lane);
    for (size_t thread = 0; thread < CREW_MAX_THREADS; thread++)
        free(lanes->decoders[thread]);
    vector_free(&lanes->used);
    lane_names_free(&lanes->names);
    tickets_free(&lanes->tickets);
    free((void *)lanes->by_index);
    free(lanes->chunk_lanes);
    free(lanes);
}

static bool allocate_parts(struct lanes *lanes)
{
    const struct lanes_setup *setup = &lanes->setup;
    const struct pool *pool = setup->pool;
    lanes->device = backend_add_to_catalog(&pool->device, setup->catalog, setup->process);
    lanes->by_index = (struct lane **)calloc(pool->lanes, sizeof *lanes->by_index);
    lanes->chunk_lanes = calloc(pool_chunk_count(pool), sizeof *lanes->chunk_lanes);
    lanes->decoders[0] = decoder_new(lanes);

    return lanes->device != NONE && lanes->by_index && lanes->chunk_lanes && lanes->decoders[0] &&
           tickets_init(&lanes->tickets, pool) &&
           lane_names_init(&lanes->names, setup->catalog, setup->crew, pool_control(setup->pool),
                           setup->names) == GT_OK;
}

gt_status lanes_open(const struct lanes_setup *setup, struct source **source)
{
    struct lanes *lanes = calloc(1, sizeof *lanes);
    if (!lanes)
        return FAIL_NO_MEMORY();

    lanes->source = (struct source){.drain = lanes_drain,
                                    .list_open = list_open,
                                    .list_between_spans = list_between_spans,
                                    .pause = set_paused};
    lanes->setup = *setup;
    if (!allocate_parts(lanes)) {
        lanes_free(&lanes->source);
        return FAIL_NO_MEMORY();
    }

    const struct backend_device *device = &setup->pool->device;
    clock_fit_init(&lanes->clock, device->ns_per_tick, device->backend->uses_host_clock);
    lanes->opened_ns = lanes->round_ns = setup->now_ns();
    decoder_set_time(lanes->decoders[0], lanes->opened_ns);
    tickets_publish_grant(&lanes->tickets, false);

    *source = &lanes->source;
    return GT_OK;
}

void lanes_finish(struct source *source)
{
    struct lanes *lanes = lanes_of(source);
    lanes_drain(source, true);
    for (int audits = 0; audits < LAST_AUDITS && lanes_audit(lanes); audits++)
        clock_sleep_ns(LAST_AUDITS_APART_NS);
    lanes_count_blocked(lanes);
    lanes_end_round(lanes);
}

void lanes_close(struct source *source)
{
    set_paused(source, true);
    lanes_free(source);
}

void lanes_suspend(struct source *source)
{
    struct lanes *lanes = lanes_of(source);
    set_paused(source, true);
    lane_names_free(&lanes->names);
    lanes->names = (struct lane_names){0};
}

/* A writer that closes its lane in a gap cannot say so, and then counts as still there. */
bool lanes_are_all_closed(struct source *source)
{
    vector_each (&lanes_of(source)->used, const struct used_lane, used)
        if (used->lane->claim.opened_ticks || used->lane->claim.in_gap)
            return false;
    return true;
}

bool lanes_have_news(struct source *source)
{
    const struct lanes *lanes = lanes_of(source);
    const struct pool *pool = lanes->setup.pool;
    for (uint32_t index = 0; index < pool->lanes; index++) {
        const struct lane *lane = lanes->by_index[index];
        if (lane ? lane->slot >= lane->end ||
                       record_load_halves(lane->slot).first >> GT_LAP_SHIFT == lane->use.lap
                 : __atomic_load_n(&pool_used_flags(pool)[index], __ATOMIC_RELAXED) != 0)
            return true;
    }
    return false;
}

gt_status lanes_resume(const struct lanes_setup *setup, struct source *source)
{
    struct lanes *lanes = lanes_of(source);
    lanes->setup = *setup;
    lanes->device = backend_add_to_catalog(&setup->pool->device, setup->catalog, setup->process);
    if (lanes->device == NONE ||
        lane_names_init(&lanes->names, setup->catalog, setup->crew, pool_control(setup->pool),
                        setup->names) != GT_OK) {
        lanes_suspend(source);
        return FAIL_NO_MEMORY();
    }

    for (size_t thread = 0; thread < CREW_MAX_THREADS && lanes->decoders[thread]; thread++) {
        lanes->decoders[thread]->sink = setup->sink;
        lanes->decoders[thread]->worst_error_ns = -1;
    }
    decoder_read_clock(lanes->decoders[0]);
    vector_each (&lanes->used, const struct used_lane, used) {
        lane_forget_claim(lanes->decoders[0], used->lane);
        memset(used->lane->known_tracks, 0, sizeof used->lane->known_tracks);
        used->lane->tracks_cached = 0;
    }
    lanes->step_ticks = 0; /* so that the catalog is told of it again */
    return GT_OK;
}
