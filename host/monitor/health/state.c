/* Fills in a gt_state, which describes the job, the machine and the GPUs at one moment. */
#include "monitor/health/state.h"

#include <string.h>

#include "event/words.h"
#include "monitor/regions/active.h"
#include "system/machine.h"

static const int64_t PERSISTENT_NS = NS_PER_S;

static void take_group(const struct prober *prober, const struct traffic_reading *traffic,
                       bool on_demand, struct gt_group_state *group)
{
    int64_t size = MAX(prober->launched_ranks, traffic->largest_group);
    *group = (struct gt_group_state){
        .rank = prober->rank,
        .size = size ? size : -1,
        .backend = traffic->backend,
        .active = -1,
        .finished.count = -1,
        .failed.count = -1,
        .missing.count = -1,
    };

    if (size > 1 && prober->heartbeats.trace &&
        (on_demand || heartbeats_is_watcher(prober->rank, size)))
        heartbeats_check(&prober->heartbeats, group);
}

static struct gt_communication_state
take_communication(struct prober *prober, const struct traffic_reading *traffic, int64_t now_ns)
{
    struct traffic_totals recent = traffic_since(traffic->totals, prober->traffic);
    prober->traffic = traffic->totals;

    return (struct gt_communication_state){
        .pending = traffic->pending,
        .completed = traffic->totals.completed,
        .failed = traffic->totals.failed,
        .last_success_age_ns =
            recent.last_success_ns ? MAX(now_ns - recent.last_success_ns, 0) : -1,
        .latency_ns = recent.timed ? (int64_t)(recent.total_ns / (double)recent.timed) : -1,
        .bytes_per_second = recent.total_ns > 0 ? recent.bytes / recent.total_ns * 1e9 : -1,
    };
}

static bool has_persistent_kernel(const gt_snapshot *snapshot, int64_t now_ns)
{
    const struct gt_instance *open;
    for (size_t i = 0; (open = gt_snapshot_open(snapshot, i)); i++)
        if (!strcmp(open->kind, origin_words[ORIGIN_DEVICE]) ||
            (!strcmp(open->kind, origin_words[ORIGIN_GPU]) &&
             open->duration_ns >= (uint64_t)PERSISTENT_NS))
            return true;

    const struct gt_statistics *site;
    for (size_t i = 0; (site = gt_snapshot_row(snapshot, GT_BY_SITE, i)); i++)
        if (!strcmp(site->kind, origin_words[ORIGIN_DEVICE]) &&
            now_ns - site->last_ns < PERSISTENT_NS)
            return true;
    return false;
}

static void take_gpus(const gt_snapshot *snapshot, struct gt_state *state)
{
    struct gpu_addresses wanted = {0};
    const struct gt_device_info *device;
    for (size_t i = 0; wanted.count < GT_STATE_GPUS && (device = gt_snapshot_device(snapshot, i));
         i++)
        if (device->pci_address && *device->pci_address)
            snprintf(wanted.addresses[wanted.count++], sizeof *wanted.addresses, "%s",
                     device->pci_address);
    gpus_measure(state, &wanted, "");
}

static void set_text(struct gt_aged_text *aged, const char *text, int64_t age_ns)
{
    snprintf(aged->text, sizeof aged->text, "%s", text_or_empty(text));
    aged->age_ns = MAX(age_ns, 0);
}

static void take_operations(const gt_snapshot *snapshot, struct gt_state *state)
{
    gt_rows *rows;
    if (active_read_with(snapshot, &rows) != GT_OK)
        return;

    state->operation_count = gt_rows_count(rows);
    const struct gt_active *active;
    for (size_t i = 0; i < GT_STATE_OPERATIONS && (active = gt_rows_active(rows, i)); i++)
        set_text(&state->operations[i], active->name, active->age_ns);
    gt_rows_free(rows);
}

static void take_errors(struct gt_state *state)
{
    struct gt_log_query query = {
        .size = sizeof query, .newest = GT_STATE_ERRORS, .level = GT_LEVEL_ERROR};
    gt_rows *rows;
    if (gt_log_read(&query, &rows) != GT_OK)
        return;

    for (size_t left = gt_rows_count(rows); left > 0; left--) {
        const struct gt_log_entry *entry = gt_rows_log_entry(rows, left - 1);
        set_text(&state->errors[state->error_count++], entry->message,
                 state->time_ns - entry->time_ns);
    }
    gt_rows_free(rows);
}

void state_take(struct prober *prober, const struct workload *workload, bool on_demand,
                int64_t now_ns, struct gt_state *state)
{
    *state = (struct gt_state){
        .time_ns = now_ns,
        .communication = take_communication(prober, &workload->traffic, now_ns),
        .machine = machine_measure(&prober->machine, "", now_ns),
        .persistent_kernel = has_persistent_kernel(workload->snapshot, now_ns),
    };
    take_group(prober, &workload->traffic, on_demand, &state->group);
    take_gpus(workload->snapshot, state);
    take_operations(workload->snapshot, state);
    take_errors(state);
}
