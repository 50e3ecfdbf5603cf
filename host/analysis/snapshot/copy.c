/* Copies the statistics and the catalog into a snapshot's rows. */
#include <stdlib.h>
#include <string.h>

#include "analysis/snapshot/snapshot.h"
#include "analysis/timeline/type_time.h"
#include "event/words.h"

struct copier {
    gt_snapshot *snapshot;
    const struct statistics *statistics;
    const struct catalog *catalog;
    bool kernels_are_operations;
};

#define NO_KEY .rank = -1, .device = -1, .tap = -1, .lane = -1, .block = -1, .thread = -1, .sm = -1

static uint64_t saturated(uint128 value)
{
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

static const char *kernel_of(struct copier *copier, const struct site *site)
{
    return site->origin == ORIGIN_DEVICE ? snapshot_name(copier->snapshot, site->group) : NULL;
}

static void set_figures(struct gt_statistics *row, const struct summary *summary)
{
    const struct moments *moments = &summary->moments;
    row->count = moments->count;
    row->accumulated = moments->turns > 0;
    row->records = moments_events(moments);
    row->failures = moments->failures;
    row->failed_ns = moments->failed_ns;
    row->total_ns = saturated(moments->total);
    row->min_ns = (uint64_t)moments->min;
    row->max_ns = (uint64_t)moments->max;
    row->mean_ns = moments_mean(moments);
    row->stddev_ns = moments_deviation(moments);
    row->p50_ns = (uint64_t)summary_percentile(summary, 500);
    row->p90_ns = (uint64_t)summary_percentile(summary, 900);
    row->p99_ns = (uint64_t)summary_percentile(summary, 990);
    row->p999_ns = (uint64_t)summary_percentile(summary, 999);
    row->bytes = moments->bytes;
    row->cycles = moments->cycles;
    row->first_ns = moments->first_ns;
    row->last_ns = moments->last_ns;
}

static void set_amounts(struct gt_statistics *row, const struct site *site,
                        const struct moments *moments)
{
    uint128 bytes = moments->bytes + (uint128)site->bytes * moments->count;
    row->bytes = saturated(bytes);
    row->flops = moments->flops + (double)site->flops * (double)moments->count;
    if (row->total_ns) {
        row->bytes_per_second = 1e9 * (double)bytes / (double)moments->total;
        row->flops_per_second = 1e9 * row->flops / (double)moments->total;
    }
}

static void set_device(const struct copier *copier, struct statistics_row *out, uint32_t number)
{
    const struct device *device = catalog_device(copier->catalog, number);
    if (device) {
        out->process = device->key.process;
        out->timer_step_ns = device->timer_step_ns;
        out->row.device = device->key.ordinal;
        out->row.rank = catalog_process(copier->catalog, out->process)->rank;
    }
}

static void set_lane(struct copier *copier, struct statistics_row *out, const struct cell *cell)
{
    const struct track *track = catalog_track(copier->catalog, (uint32_t)cell->key.value);

    set_device(copier, out, track->device);
    out->row.tap = track->tap;
    out->row.lane = (int64_t)track->number;
    out->row.block = cell->place.block;
    out->row.thread = cell->place.thread;
    out->row.sm = cell->place.sm;
    out->row.role = snapshot_name(copier->snapshot, track->role);
    out->track = (uint32_t)cell->key.value;
}

static gt_table set_key(struct copier *copier, struct statistics_row *out, const struct cell *cell,
                        bool message)
{
    switch (cell->key.scope) {
    case SCOPE_SITE:
        return message ? GT_MESSAGE_LATENCY : GT_BY_SITE;
    case SCOPE_LANE:
        set_lane(copier, out, cell);
        return GT_BY_LANE;
    case SCOPE_SM:
        set_device(copier, out, (uint32_t)cell->key.device);
        out->row.sm = (int64_t)cell->key.value;
        return GT_BY_SM;
    case SCOPE_SIZE:
        out->row.value = cell->key.value;
        return GT_TRANSFERS_BY_SIZE;
    default:
        out->row.value = cell->key.value;
        out->row.other_values = cell->key.scope == SCOPE_OTHER_VALUES;
        return message ? GT_MESSAGE_LATENCY_BY_PRIORITY : GT_BY_VALUE;
    }
}

static void copy_cell(struct copier *copier, const struct cell *cell)
{
    gt_snapshot *snapshot = copier->snapshot;
    const struct site *site = catalog_site(copier->catalog, cell->key.site);
    const struct moments *moments = &cell->summary.moments;
    if (!event_has_duration(site->kind) || moments->count == 0)
        return;

    bool on_device = site->origin == ORIGIN_DEVICE;
    struct statistics_row out = {
        .origin = site->origin,
        .row =
            {
                .name = snapshot_name(snapshot, site->name),
                .kind = origin_words[site->origin],
                .kernel = kernel_of(copier, site),
                .category = on_device ? NULL : snapshot_name(snapshot, site->group),
                .type = snapshot_name(snapshot, site->type),
                .direction = direction_words[site->direction],
                .site_class = site->site_class,
                .file = snapshot_name(snapshot, site->file),
                .line = site->line,
                NO_KEY,
                .recorded = snapshot->live ? 0 : moments->count - cell->digested,
            },
    };

    set_figures(&out.row, &cell->summary);
    if (site->kind == EVENT_SPAN)
        set_amounts(&out.row, site, moments);

    /* Spans read back from an export have no device, and no record of their nesting. */
    if (on_device && site->kind == EVENT_SPAN && snapshot->devices.count) {
        out.row.has_self_time = true;
        out.row.self_ns = saturated(moments->total - moments->nested);
        out.row.below_timer_step = !moments->cycles && !moments->turns &&
                                   (int64_t)out.row.p50_ns < snapshot->coarsest_step_ns;
    }

    gt_table table = set_key(copier, &out, cell, site->kind == EVENT_DELIVERY);
    snapshot_add(snapshot, &snapshot->tables[table], out);
}

static struct gt_instance copy_instance(struct copier *copier, struct vector *rows,
                                        const struct instance *span)
{
    const struct site *site = catalog_site(copier->catalog, span->site);
    const struct track *track = catalog_track(copier->catalog, span->track);
    char track_name[256];
    catalog_describe_track(track, track_name, sizeof track_name);

    struct gt_instance row = {
        .name = snapshot_name(copier->snapshot, site->name),
        .kind = origin_words[site->origin],
        .kernel = kernel_of(copier, site),
        .track = snapshot_name(copier->snapshot, track_name),
        .rank = catalog_process(copier->catalog, track->process)->rank,
        .lane = track->origin == ORIGIN_DEVICE ? (int64_t)track->number : -1,
        .block = span->place.block,
        .sm = span->place.sm,
        .start_ns = span->time_ns,
        .duration_ns = (uint64_t)span->duration_ns,
        .value = span->value,
        .has_value = span->has_value,
        .site_class = site->site_class,
        .stuck_ns = (uint64_t)span->stuck_ns,
    };
    snapshot_add(copier->snapshot, rows, row);
    return row;
}

static void copy_counter(struct copier *copier, const struct site *site,
                         const struct moments *moments)
{
    struct gt_counter row = {
        .name = snapshot_name(copier->snapshot, site->name),
        .kind = kind_words[site->kind],
        .kernel = kernel_of(copier, site),
        .count = moments->count,
        .bytes = moments->bytes,
        .min = moments->min,
        .max = moments->max,
        .last = moments->last_value,
        .mean = moments_mean(moments),
    };
    snapshot_add(copier->snapshot, &copier->snapshot->counters, row);
}

/* Counts NCCL's kernels as collectives in a recording or export, where they are not operations. */
static void add_collective(gt_snapshot *snapshot, const struct site *site,
                           const struct moments *moments)
{
    struct collective_row fresh = {
        .figures = {.name = snapshot_name(snapshot, function_of_kernel(site->name)),
                    .queued_ns = -1,
                    .launch_ns = -1,
                    .wait_gpu_ns = -1,
                    .wait_peer_ns = -1,
                    .wait_network_ns = -1}};
    struct collective_row *row = NULL;
    vector_each (&snapshot->collectives, struct collective_row, known)
        row = known->figures.name == fresh.figures.name ? known : row;
    if (!row && !(row = snapshot_add(snapshot, &snapshot->collectives, fresh)))
        return;

    row->figures.count += moments->count;
    row->figures.timed += moments->count;
    row->figures.bytes += moments->bytes;
    row->figures.total_ns += saturated(moments->total);
}

static void copy_site(struct copier *copier, const struct site_statistics *statistics)
{
    const struct site *site = catalog_site(copier->catalog, statistics->whole.key.site);
    const struct moments *moments = &statistics->whole.summary.moments;
    if (moments->count == 0 || site->kind == EVENT_CLAIM)
        return;

    if (event_has_duration(site->kind))
        copy_cell(copier, &statistics->whole);
    else
        copy_counter(copier, site, moments);

    if (site->activity == ACTIVITY_COMMUNICATION && !copier->kernels_are_operations)
        add_collective(copier->snapshot, site, moments);
    bool has_slowest = site->kind == EVENT_SPAN && !site_is_gap(site);
    for (size_t i = 0; has_slowest && i < statistics->slowest_count; i++)
        copy_instance(copier, &copier->snapshot->slowest, &statistics->slowest[i]);
}

static void copy_types(struct copier *copier)
{
    struct type_sum {
        struct type_key {
            const char *type;
            uint64_t origin;
        } key;
        uint64_t recorded;
        struct summary summary;
    };

    gt_snapshot *snapshot = copier->snapshot;
    struct table types = {0};
    vector_each (&copier->statistics->sites, struct site_statistics *, each) {
        const struct cell *cell = *each ? &(*each)->whole : NULL;
        const struct site *site = cell ? catalog_site(copier->catalog, cell->key.site) : NULL;
        if (!site || !type_time_counts(site) || !cell->summary.moments.count)
            continue;

        struct type_key key = {site->type, site->origin};
        struct type_sum *sum = snapshot_intern(snapshot, &types, key, struct type_sum);
        if (sum) {
            sum->recorded += snapshot->live ? 0 : cell->summary.moments.count - cell->digested;
            summary_merge(&sum->summary, &cell->summary);
        }
    }

    table_each (&types, struct type_sum, sum) {
        const char *type = snapshot_name(snapshot, sum->key.type);
        struct statistics_row out = {.origin = (enum origin)sum->key.origin,
                                     .row = {NO_KEY, .name = type, .type = type,
                                             .kind = origin_words[sum->key.origin],
                                             .recorded = sum->recorded}};
        set_figures(&out.row, &sum->summary);
        snapshot_add(snapshot, &snapshot->tables[GT_BY_TYPE], out);
        summary_clear(&sum->summary);
    }
    table_free(&types);
}

static struct track_facts *facts_of(gt_snapshot *snapshot, uint64_t track)
{
    struct track_facts *facts = vector_reach(&snapshot->tracks, struct track_facts, track);
    snapshot->failed |= !facts;
    return facts;
}

/* A lane's open spans come outermost first, so the innermost one sets its `open` last. */
static void copy_open(struct copier *copier, const struct instance *span)
{
    struct gt_instance row = copy_instance(copier, &copier->snapshot->open, span);
    if (row.stuck_ns && row.lane >= 0) {
        const struct track *track = catalog_track(copier->catalog, span->track);
        const char *host = catalog_process(copier->catalog, track->process)->host;
        struct stuck_span stuck = {row, snapshot_name(copier->snapshot, host), NULL, track->device};
        snapshot_add(copier->snapshot, &copier->snapshot->stuck, stuck);
    }

    bool works =
        catalog_site(copier->catalog, span->site)->site_class == GT_SITE_WORK && !span->stuck_ns;
    struct track_facts *facts = facts_of(copier->snapshot, span->track);
    if (facts)
        facts->open = works ? (struct open_work){span->time_ns, span->time_ns + span->duration_ns}
                            : (struct open_work){0};
}

bool snapshot_copy_cells(gt_snapshot *snapshot, const struct statistics *statistics, uint32_t first,
                         uint32_t count)
{
    struct copier copier = {snapshot, statistics, statistics->catalog, false};
    uint32_t end = (uint32_t)MIN((uint64_t)first + count, table_count(&statistics->cells));
    snapshot->has_breakdowns = true;

    /* What is left of them covers only the timeline, and would pass for the whole run's. */
    for (uint32_t process = 0; process < table_count(&copier.catalog->processes); process++)
        if (catalog_process(copier.catalog, process)->lacks_breakdowns)
            return false;

    for (uint32_t number = first; number < end; number++) {
        const struct cell *cell = table_row(&statistics->cells, number);
        copy_cell(&copier, cell);

        bool counts_claims = cell->key.scope == SCOPE_LANE &&
                             catalog_site(copier.catalog, cell->key.site)->kind == EVENT_CLAIM;
        struct track_facts *facts = counts_claims ? facts_of(snapshot, cell->key.value) : NULL;
        if (facts)
            facts->claims = cell->summary.moments.count;
    }
    return end < table_count(&statistics->cells);
}

static void copy_device(struct copier *copier, const struct device *device)
{
    struct gt_device_info row = {
        .backend = backend_words[device->key.backend],
        .name = snapshot_name(copier->snapshot, device->name),
        .uuid = snapshot_name(copier->snapshot, device->uuid),
        .pci_address = snapshot_name(copier->snapshot, device->pci_address),
        .rank = catalog_process(copier->catalog, device->key.process)->rank,
        .ordinal = device->key.ordinal,
        .timer_step_ns = device->timer_step_ns,
        .clock_error_ns = device->clock_error_ns,
        .worst_clock_error_ns = device->worst_clock_error_ns,
        .clock_resets = device->clock_resets,
    };
    snapshot_add(copier->snapshot, &copier->snapshot->devices, row);

    /* A CPU's timer step is only the cost of reading its clock, so it does not limit precision. */
    if (device->key.backend != GT_BACKEND_CPU)
        copier->snapshot->coarsest_step_ns =
            MAX(copier->snapshot->coarsest_step_ns, device->timer_step_ns);
}

static void copy_rank(struct copier *copier, uint32_t number)
{
    gt_snapshot *snapshot = copier->snapshot;
    struct rank_row row = {.number = number, .process = *catalog_process(copier->catalog, number)};
    row.process.file = snapshot_name(snapshot, row.process.file);
    row.process.host = snapshot_name(snapshot, row.process.host);
    row.process.program = snapshot_name(snapshot, row.process.program);
    row.process.job = snapshot_name(snapshot, row.process.job);
    row.process.settings = snapshot_name(snapshot, row.process.settings);
    snapshot_add(snapshot, &snapshot->ranks, row);
}

void snapshot_copy_notes(gt_snapshot *snapshot, const struct statistics *statistics)
{
    for (size_t i = 0; i < MIN(snapshot->ranks.count, statistics->notes.count); i++)
        snapshot->failed |= !notes_copy(&vector_at(&snapshot->ranks, struct rank_row, i)->notes,
                                        vector_at(&statistics->notes, struct notes, i));
}

gt_snapshot *snapshot_copy(const struct statistics *statistics, bool live)
{
    gt_snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (!snapshot)
        return NULL;

    const struct catalog *catalog = statistics->catalog;
    struct copier copier = {.snapshot = snapshot, .statistics = statistics, .catalog = catalog};
    snapshot->live = live;
    snapshot->thresholds = DEFAULT_THRESHOLDS;
    memcpy(snapshot->trace_counters, statistics->counters, sizeof snapshot->trace_counters);

    for (uint32_t number = 0; number < table_count(&catalog->devices); number++)
        copy_device(&copier, catalog_device(catalog, number));
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++)
        copy_rank(&copier, number);
    table_each (&catalog->members, const struct member, member)
        copier.kernels_are_operations |= member->numbering != NUMBERING_RECORDED;

    vector_each (&statistics->sites, struct site_statistics *, site)
        if (*site)
            copy_site(&copier, *site);
    copy_types(&copier);
    vector_each (&statistics->open, const struct vector, spans)
        vector_each (spans, const struct instance, span)
            copy_open(&copier, span);
    return snapshot;
}
