/* Running a comparison's rounds, and checking what each run delivered. */
#include "comparison.h"

#include <inttypes.h>
#include <string.h>

#include "base/random.h"
#include "bench.h"
#include "results.h"

enum { MAX_VARIANTS = 8 };

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

static uint64_t errors_at_site(const gt_snapshot *snapshot, const struct site_count *expected)
{
    struct site_count found = {0};
    const struct gt_statistics *row;
    for (size_t i = 0; (row = gt_snapshot_row(snapshot, GT_BY_SITE, i)); i++) {
        if (strcmp(row->name, expected->site) == 0) {
            found.spans += row->count;
            found.records += row->records;
        }
    }
    return MAX(distance(found.spans, expected->spans), distance(found.records, expected->records));
}

/* Returns how many spans are missing or extra. Draining here also has each run start with an
 * empty pool. */
static uint64_t count_errors(const struct variant *variant, struct gt_loss *lost)
{
    const gt_snapshot *snapshot = bench_snapshot();
    uint64_t errors = 0;
    for (const struct site_count *expected = variant->counts; expected->site; expected++)
        errors += errors_at_site(snapshot, expected);

    const struct gt_loss *loss = gt_snapshot_loss(snapshot);
    lost->dropped += loss->dropped;
    lost->invalid += loss->invalid;
    lost->unclaimed += loss->unclaimed;
    return errors;
}

/* A dropped span is cheaper than a written one, so the verdict must know of it. */
static void report_errors(const struct comparison *comparison, const struct variant *variant,
                          uint64_t errors, const struct gt_loss *lost)
{
    if (errors + lost->dropped + lost->invalid + lost->unclaimed == 0)
        return;

    results_add(comparison->group, "spans", (double)errors, "%s%s" SUFFIX_MISCOUNTED,
                comparison->prefix, variant->name);
    program_fail("%s%s: %" PRIu64 " spans were missing or extra, with %" PRIu64
                 " records dropped, %" PRIu64 " invalid and %" PRIu64 " writers without a lane",
                 comparison->prefix, variant->name, errors, lost->dropped, lost->invalid,
                 lost->unclaimed);
}

/* A GPU's clock follows its recent load, so no variant may always come after the same one. */
static void shuffle(size_t *order, size_t count, uint64_t *seed)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(seed, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static void add_round(const struct comparison *comparison, const struct variant *variants,
                      size_t count, const double *seconds)
{
    bool in_percent = comparison->unit == COST_PERCENT;
    results_add(comparison->group, in_percent ? "us" : "ns", seconds[0] * (in_percent ? 1e6 : 1e9),
                "%s%s, in all", comparison->prefix, variants[0].name);

    for (size_t i = 1; i < count; i++) {
        double added = seconds[i] - seconds[0];
        results_add(comparison->group, in_percent ? "%" : "ns",
                    in_percent ? 100 * added / seconds[0] : 1e9 * added, "%s%s", comparison->prefix,
                    variants[i].name);
    }
}

void compare_variants(const struct comparison *comparison, const struct variant *variants,
                      size_t count, int rounds)
{
    require(count > 0 && count <= MAX_VARIANTS, "a comparison has too many variants, or none");
    uint64_t errors[MAX_VARIANTS] = {0};
    struct gt_loss lost[MAX_VARIANTS] = {0};
    uint64_t seed = 0;

    for (int round = -1; round < rounds; round++) {
        size_t order[MAX_VARIANTS] = {0};
        double seconds[MAX_VARIANTS] = {0};
        shuffle(order, count, &seed);

        for (const size_t *index = order; index < order + count; index++) {
            const struct variant *variant = &variants[*index];
            seconds[*index] =
                comparison->time(comparison->context, variant->kernel, variant->target);
            if (variant->counts)
                errors[*index] += count_errors(variant, &lost[*index]);
        }
        if (round >= 0)
            add_round(comparison, variants, count, seconds);
    }

    for (size_t i = 0; i < count; i++)
        report_errors(comparison, &variants[i], errors[i], &lost[i]);
}

struct build_targets build_targets_open(const char *site, uint32_t writers)
{
    struct gt_tap_options options = {
        .size = sizeof options, .backend = loop_backend(), .site_names = &site, .site_count = 1};
    struct build_targets targets = {.site = site,
                                    .on_device = baseline_allocate(writers, MEMORY_DEVICE),
                                    .on_host = baseline_allocate(writers, MEMORY_HOST)};
    require(gt_tap_open(&options, &targets.tap) == GT_OK, gt_last_error());
    return targets;
}

void build_targets_close(const struct build_targets *targets)
{
    gt_tap_free(targets->tap);
    if (!baseline_free(targets->on_device))
        program_fail("the bare store wrote nothing to device memory");
    if (!baseline_free(targets->on_host))
        program_fail("the bare store wrote nothing to host memory");
}

void compare_builds(const struct comparison *comparison, const struct build_targets *targets,
                    uint64_t spans, int rounds)
{
    const struct site_count counts[] = {{targets->site, spans, spans}, {0}};
    const struct variant variants[] = {
        {"untraced", BUILD_UNTRACED, {0}, NULL},
        {FIGURE_NOISE, BUILD_UNTRACED, {0}, NULL},
        {FIGURE_GPUTAP, BUILD_GPUTAP, gt_tap_device(targets->tap), counts},
        {FIGURE_DEVICE_STORE, BUILD_BARE_STORE, targets->on_device.target, NULL},
        {FIGURE_HOST_STORE, BUILD_BARE_STORE, targets->on_host.target, NULL},
    };
    compare_variants(comparison, variants, COUNT_OF(variants), rounds);
}
