/* Lets the monitor follow traced sites, by turning the growth of their sums into samples. */
#include "monitor/regions/traced.h"

#include "base/phrase.h"
#include "event/words.h"
#include "monitor/regions/region.h"

/* Runs are added up until they have taken this long, since the mean of a few short runs is
 * noisy. */
static const int64_t MIN_SAMPLE_NS = 5 * NS_PER_MS;

struct sums {
    uint64_t successes;
    uint64_t failures;
    uint64_t total_ns; /* of the successes */
    uint64_t failed_ns;
    uint64_t bytes;
    uint64_t nested_ns;
    int64_t time_ns;
};

struct growth {
    struct region_name named;
    const char *variant;  /* a transfer's direction or a collective's library, or NULL */
    uint64_t up_to_bytes; /* of a collective */
    struct sums by;
};

static void add_growth(struct traced *traced, struct sums *last, struct sums now,
                       struct growth growth)
{
    if (!last)
        return;

    growth.by = (struct sums){now.successes - last->successes, now.failures - last->failures,
                              now.total_ns - last->total_ns,   now.failed_ns - last->failed_ns,
                              now.bytes - last->bytes,         now.nested_ns - last->nested_ns,
                              now.time_ns - last->time_ns};

    /* Time nested in a failed span has been subtracted twice. If that error could reach a tenth of
     * the total, the successes give no sample. */
    if ((int128)(int64_t)growth.by.total_ns <
        (int128)10 * MIN(growth.by.failed_ns, growth.by.nested_ns))
        growth.by.total_ns = 0;
    if (growth.by.total_ns + growth.by.failed_ns < (uint64_t)MIN_SAMPLE_NS)
        return;

    vector_append(&traced->growths, &growth);
    *last = now;
}

/* Waits are not judged, since they grow when something else is slow or there is less to do. gt_op
 * spans and collectives have regions of their own. */
static bool is_judged(const struct site *site)
{
    if (site->kind != EVENT_SPAN || site->site_class != GT_SITE_WORK || site_is_gap(site))
        return false;
    return site->origin == ORIGIN_DEVICE ||
           (site->activity != ACTIVITY_COMMUNICATION && text_compare(site->group, KIND_OPERATION) &&
            text_compare(site->type, operation_words[GT_OPERATION_SYNCHRONIZATION]) &&
            text_compare(site->type, operation_words[GT_OPERATION_COLLECTIVE]));
}

/* A site is judged by its self time, so that a slow inner span does not implicate the outer. */
static void read_site(struct traced *traced, const struct catalog *catalog, const struct cell *cell,
                      int64_t now_ns)
{
    const struct site *site = catalog_site(catalog, cell->key.site);
    const struct moments *moments = &cell->summary.moments;
    if (!is_judged(site))
        return;

    struct sums now = {.successes = moments->count - moments->failures,
                       .failures = moments->failures,
                       .total_ns =
                           (uint64_t)(moments->total - moments->nested) - moments->failed_ns,
                       .failed_ns = moments->failed_ns,
                       .bytes = moments->bytes,
                       .nested_ns = (uint64_t)moments->nested,
                       .time_ns = now_ns};
    struct region_name named = {site->name, origin_words[site->origin],
                                site->origin == ORIGIN_DEVICE ? site->group : NULL, site->type};
    add_growth(traced, vector_reach(&traced->sites, struct sums, cell->key.site), now,
               (struct growth){.named = named, .variant = direction_words[site->direction]});
}

void traced_read_sums(struct traced *traced, const struct statistics *statistics,
                      const struct operations *operations, uint64_t clears, int64_t now_ns)
{
    if (traced->clears != clears)
        traced->sites.count = traced->collectives.count = 0;
    traced->clears = clears;

    traced->growths.count = 0;
    vector_each (&statistics->sites, struct site_statistics *, site)
        if (*site)
            read_site(traced, statistics->catalog, &(*site)->whole, now_ns);

    table_each (&operations->sizes, const struct size_row, size) {
        struct sums now = {
            .successes = size->totals.timed, .total_ns = size->totals.total_ns, .time_ns = now_ns};
        struct region_name named = {size->key.name, KIND_COLLECTIVE, NULL,
                                    operation_words[GT_OPERATION_COLLECTIVE]};
        add_growth(traced, vector_reach(&traced->collectives, struct sums, size_number), now,
                   (struct growth){.named = named,
                                   .variant = size->key.category,
                                   .up_to_bytes = size->key.up_to_bytes});
    }
}

static struct sample mean_of(uint64_t count, uint64_t total_ns, int64_t now_ns)
{
    return (struct sample){.row = {.end_ns = now_ns,
                                   .duration_ns = (int64_t)MIN(total_ns / count, INT64_MAX),
                                   .gpu_ns = -1,
                                   .transfer_ns = -1,
                                   .throughput = -1,
                                   .count = (uint32_t)MIN(count, UINT32_MAX)}};
}

static void record_growth(struct core *core, struct region *region, const struct sums *by,
                          int64_t now_ns)
{
    if (by->failures) {
        struct sample sample = mean_of(by->failures, by->failed_ns, now_ns);
        sample.row.failed = true;
        region_record(core, region, &sample, UNIT_NONE, 0);
    }
    if (!by->successes || !by->total_ns)
        return;

    /* Lanes and threads run side by side, so their sum may be more than the time that passed. */
    struct sample sample = mean_of(by->successes, by->total_ns, now_ns);
    if (by->bytes)
        sample.row.throughput = 1e9 * (double)by->bytes / (double)by->total_ns;
    region_record(core, region, &sample, by->bytes ? UNIT_BYTES : UNIT_NONE,
                  (int64_t)MIN(by->total_ns, (uint64_t)by->time_ns));
}

/* Makes a name such as "AllReduce (nccl) up to 1 MiB", so that each variant has its own
 * baseline. */
static void format_name(const struct growth *growth, char name[TEXT_MAX_BYTES])
{
    struct phrase variant = phrase_if(growth->variant, " (%.50s)", growth->variant);
    struct phrase size = phrase_if(growth->up_to_bytes, " up to %s",
                                   text_of_bytes((double)growth->up_to_bytes).text);
    snprintf(name, TEXT_MAX_BYTES, "%.3900s%s%s", text_or_empty(growth->named.name), variant.text,
             size.text);
}

void traced_record(struct traced *traced, int64_t now_ns)
{
    vector_each (&traced->growths, const struct growth, growth) {
        char name[TEXT_MAX_BYTES];
        struct region_name named = growth->named;
        format_name(growth, name);
        named.name = name;

        struct core *core = core_lock();
        struct region *region = region_find_or_add(&named);
        if (region)
            record_growth(core, region, &growth->by, now_ns);
        else
            core->counters.untracked += growth->by.successes + growth->by.failures;
        core->changes++;
        core_unlock();
    }
    traced->growths.count = 0;
}

void traced_free(struct traced *traced)
{
    vector_free(&traced->sites);
    vector_free(&traced->collectives);
    vector_free(&traced->growths);
}
