/* Works out the bytes and FLOPs that a whole GPU gets through in each stage, and compares them with
 * its peaks. A stage's amounts are divided by its kernel's time, and not by the time of its own
 * spans, since lanes need not be in a stage at the same moment. */
#include "analysis/snapshot/lane_rows.h"

/* The vendors' figures for the memory, and for dense matrix products of 16-bit floats. */
static const struct peak {
    const char *name; /* as the driver gives it, so a part of a GPU matches none */
    double gigabytes_per_second;
    double teraflops_per_second;
} peaks[] = {
    {"NVIDIA A100-SXM4-40GB", 1555, 312}, {"NVIDIA A100-SXM4-80GB", 2039, 312},
    {"NVIDIA A100-PCIE-40GB", 1555, 312}, {"NVIDIA A100 80GB PCIe", 1935, 312},
    {"NVIDIA H100 80GB HBM3", 3350, 989}, {"NVIDIA H100 PCIe", 2000, 756},
    {"NVIDIA H800", 3350, 989},           {"NVIDIA H200", 4800, 989},
    {"NVIDIA B200", 8000, 2250},          {"AMD Instinct MI300X", 5300, 1307},
};

/* A kernel's time summed over the GPUs that ran it, and what those could have done in that time. */
struct capacity {
    const char *kernel;
    double ns;
    double bytes;
    double flops;
    bool lacks_time;
    bool lacks_peak;
};

static const struct peak *peak_of(const gt_snapshot *snapshot, const struct gt_statistics *lane)
{
    vector_each (&snapshot->devices, const struct gt_device_info, device)
        for (size_t i = 0; i < COUNT_OF(peaks); i++)
            if (device->rank == lane->rank && device->ordinal == lane->device &&
                !text_compare(device->name, peaks[i].name))
                return &peaks[i];
    return NULL;
}

/* Returns the total time of the kernel's launches, or 0 if the trace does not have all of them. */
static double launches_ns(const gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct profile *profile = &rank->profile;
        if (rank->number != kernel->first_lane->process ||
            profile->figures.timeline == TIMELINE_SAMPLED)
            continue;
        vector_each (&profile->tables[PROFILE_LAUNCH_SUMS], const struct launch_sum, sum)
            if (!text_compare(profile_text(profile, sum->lanes_kernel), kernel->time.kernel))
                return sum->duration_ns;
    }
    return 0;
}

/* If a lane was opened twice, there may be gaps between launches. The launches' own times leave
 * those out, and so does a replay, which takes all of the process's GPUs for one. */
static void add_kernel(const gt_snapshot *snapshot, const struct kernel_row *kernel,
                       struct capacity *capacity)
{
    const struct peak *peak = peak_of(snapshot, &kernel->first_lane->row);
    double ns = 0;
    size_t devices = 0;
    for (struct lane_rows rest = kernel_lane_rows(kernel), rows;
         lane_rows_next(&rest, SAME_DEVICE, &rows); devices++) {
        struct lane_totals totals = lane_rows_totals(rows);
        ns += (double)totals.last_ns - (double)totals.first_ns;
        peak = peak == peak_of(snapshot, &rows.first->row) ? peak : NULL;
    }

    bool was_reopened = false;
    for (const struct statistics_row *lane = kernel->first_lane; lane != kernel->end_lane; lane++)
        was_reopened |= lane->row.claims > 1;
    if (was_reopened) {
        double running_ns = launches_ns(snapshot, kernel);
        if (running_ns <= 0 && kernel->limit.was_replayed && devices == 1)
            running_ns = kernel->limit.running_ns;
        ns = MIN(ns, running_ns);
    }

    capacity->lacks_time |= ns <= 0;
    capacity->lacks_peak |= !peak;
    capacity->ns += ns;
    capacity->bytes += peak ? ns * peak->gigabytes_per_second : 0;
    capacity->flops += peak ? ns * peak->teraflops_per_second * 1e3 : 0;
}

static void set_rates(struct gt_statistics *row, const struct capacity *capacity)
{
    row->device_bytes_per_second = 1e9 * (double)row->bytes / capacity->ns;
    row->device_flops_per_second = 1e9 * row->flops / capacity->ns;
    if (!capacity->lacks_peak) {
        row->peak_bytes_share = (double)row->bytes / capacity->bytes;
        row->peak_flops_share = row->flops / capacity->flops;
    }
}

void snapshot_add_rates(gt_snapshot *snapshot)
{
    /* The work of spans that are missing would be missing from the rates. */
    const struct gt_loss *loss = &snapshot->loss;
    if (loss->dropped || loss->invalid || loss->unclaimed || loss->paused ||
        loss->skipped_iterations || loss->over_limit || loss->damaged_chunks)
        return;

    struct table capacities = {0};
    vector_each (&snapshot->kernels, const struct kernel_row, kernel) {
        struct capacity *capacity =
            snapshot_intern(snapshot, &capacities, kernel->time.kernel, struct capacity);
        if (capacity)
            add_kernel(snapshot, kernel, capacity);
    }

    vector_each (&snapshot->tables[GT_BY_SITE], struct statistics_row, site) {
        const struct capacity *capacity = table_get(&capacities, &site->row.kernel);
        if (site->origin == ORIGIN_DEVICE && capacity && !capacity->lacks_time)
            set_rates(&site->row, capacity);
    }
    table_free(&capacities);
}
