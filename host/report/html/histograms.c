/* Keeps a histogram for each site, and writes its raw buckets for page/histograms.js to regroup. */
#include "report/html/writer.h"

#include <stdlib.h>

#include "event/words.h"

enum { MAX_HISTOGRAMS = 96 }; /* of each origin, so that the host's do not crowd out the GPU's */

struct site_histogram {
    struct histogram *histogram;
    double total_ns;
    uint32_t site;
    bool accumulated;
};

static struct site_histogram *histogram_of(struct html_histograms *histograms, uint32_t site)
{
    struct site_histogram *entry = vector_reach(&histograms->sites, struct site_histogram, site);
    if (entry && !entry->histogram)
        *entry = (struct site_histogram){calloc(1, sizeof(struct histogram)), 0, site, false};
    if (entry && entry->histogram)
        return entry;

    histograms->failed = true;
    return NULL;
}

void html_histograms_add(struct html_histograms *histograms, const struct batch *batch)
{
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        bool counts = event_has_duration(event->kind) &&
                      !site_is_gap(catalog_site(histograms->catalog, event->site));
        struct site_histogram *entry = counts ? histogram_of(histograms, event->site) : NULL;
        if (entry) {
            histogram_add(entry->histogram, histogram_bucket(event_turn_ns(event)),
                          event_turns(event));
            entry->accumulated |= event_is_accumulated(event);
            entry->total_ns += (double)event->duration_ns;
        }
    }
}

void html_histograms_add_digest(struct html_histograms *histograms, const struct digest *digest)
{
    if (digest->key.scope != SCOPE_SITE ||
        !event_has_duration(catalog_site(histograms->catalog, digest->key.site)->kind))
        return;

    struct site_histogram *entry = histogram_of(histograms, digest->key.site);
    if (entry) {
        histogram_merge(entry->histogram, &digest->summary->histogram);
        entry->total_ns += (double)digest->summary->moments.total;
        entry->accumulated |= digest->summary->moments.turns > 0;
    }
}

static int compare_totals(const void *first, const void *second)
{
    const struct site_histogram *a = first;
    const struct site_histogram *b = second;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : COMPARE(a->site, b->site);
}

static void write_histogram(struct json_writer *json, const struct site_histogram *entry,
                            const struct site *site)
{
    json_open(json, NULL, '{');
    json_string(json, "name", site->name);
    json_string(json, "kind",
                site->kind == EVENT_DELIVERY ? "message" : origin_words[site->origin]);
    json_uint(json, "site", entry->site);
    json_double(json, "total_ns", entry->total_ns);
    if (entry->accumulated)
        json_bool(json, "accumulated", true);

    json_open(json, "buckets", '[');
    uint64_t count;
    for (uint32_t bucket = 0; (count = histogram_next(entry->histogram, &bucket)); bucket++) {
        json_uint(json, NULL, bucket);
        json_uint(json, NULL, count);
    }
    json_close(json, ']');
    json_close(json, '}');
}

gt_status html_histograms_write(struct json_writer *json, struct html_histograms *histograms)
{
    size_t seen[ORIGINS] = {0};
    size_t left_out = 0;
    vector_sort(&histograms->sites, struct site_histogram, compare_totals);

    json_open(json, "histograms", '[');
    vector_each (&histograms->sites, const struct site_histogram, entry) {
        if (!entry->histogram)
            continue;

        const struct site *site = catalog_site(histograms->catalog, entry->site);
        if (seen[site->origin]++ < MAX_HISTOGRAMS)
            write_histogram(json, entry, site);
        else
            left_out++;
    }
    json_close(json, ']');
    json_uint(json, "histograms_left_out", left_out);
    return histograms->failed ? FAIL_NO_MEMORY() : GT_OK;
}

void html_histograms_free(struct html_histograms *histograms)
{
    vector_each (&histograms->sites, struct site_histogram, entry) {
        if (entry->histogram)
            histogram_free(entry->histogram);
        free(entry->histogram);
    }
    vector_free(&histograms->sites);
}
