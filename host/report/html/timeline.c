/* Divides a budget of blocks among the tracks, and writes them for page/timeline_model.js. */
#include "report/html/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "event/words.h"
#include "export/spool/spool.h"
#include "report/html/blocks.h"

enum { MAX_BLOCKS = 400000, MAX_TRACKS = 40000, MAX_NAME_BYTES = 600 };

/* The page's numbers are doubles. */
#define LARGEST_EXACT (UINT64_C(1) << 53)

struct html_timeline {
    struct json_writer *json;
    struct spool *spool;
    struct vector tracks;     /* struct ordered_track */
    struct vector is_shown;   /* bool, by track */
    struct vector used_sites; /* bool, by site */
    uint64_t max_blocks;
    uint64_t left_out;
    bool failed;
};

static const struct spool_extent *extent_of(const struct html_timeline *timeline, uint32_t track)
{
    return vector_at(&timeline->spool->extents, struct spool_extent, track);
}

/* Finds the highest limit for each track that keeps all tracks within MAX_BLOCKS. */
static uint64_t find_max_blocks(const struct html_timeline *timeline)
{
    uint64_t low = 1;
    for (uint64_t high = MAX_BLOCKS; low < high;) {
        uint64_t middle = (low + high + 1) / 2;
        uint64_t total = 0;
        vector_each (&timeline->tracks, const struct ordered_track, entry)
            total += MIN(extent_of(timeline, entry->number)->count, middle);

        if (total <= MAX_BLOCKS)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void set_flag(struct html_timeline *timeline, struct vector *flags, uint32_t number)
{
    bool *flag = vector_reach(flags, bool, number);
    if (flag)
        *flag = true;
    timeline->failed |= !flag;
}

static bool has_flag(const struct vector *flags, uint32_t number)
{
    return number < flags->count && *vector_at(flags, bool, number);
}

static void write_outline(struct html_timeline *timeline)
{
    static const char *const families[] = {"threads", "streams", "nccl", "lanes"};
    struct json_writer *json = timeline->json;
    const struct spool *spool = timeline->spool;
    char name[TRACK_NAME_BYTES];

    json_open(json, "tracks", '[');
    vector_each (&timeline->tracks, const struct ordered_track, entry) {
        json_open(json, NULL, '{');
        if (entry->starts_process) {
            int64_t first_ns = extent_of(timeline, entry->number)->first_ns;
            process_describe(catalog_process(spool->catalog, entry->track->process), name,
                             sizeof name);
            json_string(json, "process", name);
            json_int(json, "rank", entry->rank);
            json_double(json, "shift_ns",
                        (double)((int128)spool_shared_ns(spool, entry->number, first_ns) -
                                 spool->first_ns - first_ns));
        }
        if (entry->starts_group) {
            json_string(json, "group", track_group_name(entry));
            json_string(json, "family", families[entry->family]);
        }
        catalog_describe_track(entry->track, name, sizeof name);
        json_string(json, "name", name);
        json_uint(json, "id", entry->number);
        json_close(json, '}');
        set_flag(timeline, &timeline->is_shown, entry->number);
    }
    json_close(json, ']');
}

static bool is_mixed(const struct block *block)
{
    return block->layer_count > 1 && block->busy_ns > 0;
}

/* Writes six numbers: the gap before the block, its length, its site, its state, and a pair. The
 * state is count * 16, + 8 if accumulated, + 4 if it has several layers, + 2 if open, + 1 if
 * failed. The pair is a counter's least and most values, a merged block's busy and longest times,
 * or a single event's bytes or turns and its value + 1. */
static void write_block(FILE *out, const struct block *block, enum strip_kind kind, int64_t from_ns)
{
    int64_t pair[2] = {block->busy_ns, block->longest_ns};
    if (kind != STRIP_COUNTER && block->count == 1) {
        pair[0] = block->bytes < LARGEST_EXACT ? (int64_t)block->bytes : 0;
        pair[1] = block->has_value && block->value < LARGEST_EXACT ? (int64_t)block->value + 1 : 0;
    }
    uint64_t state = block->count * 16 + (block->accumulated ? 8 : 0) + (is_mixed(block) ? 4 : 0) +
                     (block->open ? 2 : 0) + block->failed;
    fprintf(out, "%" PRId64 ",%" PRId64 ",%" PRIu32 ",%" PRIu64 ",%" PRId64 ",%" PRId64,
            block->start_ns - from_ns, block->end_ns - block->start_ns, block->site, state, pair[0],
            pair[1]);
}

/* For each block with several layers, writes how many it has, and for each layer its site * 100 +
 * its percentage of the busy time. */
static void write_mixes(struct html_timeline *timeline, const struct strip *strip)
{
    FILE *out = timeline->json->out;
    const char *separator = "";
    json_open(timeline->json, "mixes", '[');
    vector_each (&strip->blocks, const struct block, block) {
        if (!is_mixed(block))
            continue;

        fprintf(out, "%s%d", separator, block->layer_count);
        separator = ",";
        for (const struct layer_time *layer = block->layers;
             layer < block->layers + block->layer_count; layer++) {
            long percent = lroundf(100 * layer->ns / (float)block->busy_ns);
            fprintf(out, ",%ld", layer->site * 100L + MIN(percent, 99));
            set_flag(timeline, &timeline->used_sites, layer->site);
        }
    }
    json_close(timeline->json, ']');
}

static void write_strip(struct html_timeline *timeline, const struct strip *strip)
{
    static const char *const kinds[] = {"spans", "marks", "counter"};
    struct json_writer *json = timeline->json;
    json_open(json, NULL, '{');
    json_string(json, "kind", kinds[strip->kind]);
    json_open(json, "blocks", '[');

    const struct block *before = NULL;
    vector_each (&strip->blocks, const struct block, block) {
        fputs(before ? "," : "", json->out);
        write_block(json->out, block, strip->kind, before ? before->end_ns : 0);
        set_flag(timeline, &timeline->used_sites, block->site);
        before = block;
    }
    json_close(json, ']');
    write_mixes(timeline, strip);
    json_close(json, '}');
}

/* A delivery is not drawn, since its send and receive are. Nor is a claim, which takes no time. */
static bool is_drawn(const struct spooled *event)
{
    return event->event.kind != EVENT_DELIVERY && event->event.kind != EVENT_CLAIM;
}

static uint32_t layer_of(const struct catalog *catalog, uint32_t number)
{
    const struct site *site = catalog_site(catalog, number);
    return site->origin == ORIGIN_DEVICE ? ACTIVITIES + number : site->activity;
}

/* Writes the track that `event` starts. Returns the first event of the next track. */
static const struct spooled *write_track(struct html_timeline *timeline,
                                         const struct spooled *event)
{
    struct spool *spool = timeline->spool;
    uint32_t number = event->key.track;
    const struct spool_extent *extent = extent_of(timeline, number);
    struct track_blocks track = {.max_blocks = timeline->max_blocks,
                                 .extent_ns = extent->last_ns - extent->first_ns + 1};
    bool is_shown = has_flag(&timeline->is_shown, number);

    for (; event && event->key.track == number; event = spool_next(spool)) {
        if (is_drawn(event) && is_shown)
            track_blocks_add(&track, event,
                             spool_shared_ns(spool, number, event->key.time_ns) - spool->first_ns,
                             layer_of(spool->catalog, event->event.site));
        else
            track.left_out += is_drawn(event);
    }

    if (is_shown) {
        json_open(timeline->json, NULL, '{');
        json_uint(timeline->json, "id", number);
        json_open(timeline->json, "strips", '[');
        vector_each (&track.strips, const struct strip, strip)
            write_strip(timeline, strip);
        json_close(timeline->json, ']');
        json_close(timeline->json, '}');
    }
    timeline->left_out += track.left_out;
    timeline->failed |= track.failed;
    track_blocks_free(&track);
    return event;
}

static void write_sites(struct html_timeline *timeline)
{
    static const char *const activities[] = {NULL, "compute", "communication", "memory"};
    struct json_writer *json = timeline->json;

    json_open(json, "sites", '[');
    for (uint32_t number = 0; number < timeline->used_sites.count; number++) {
        if (!has_flag(&timeline->used_sites, number))
            continue;

        const struct site *site = catalog_site(timeline->spool->catalog, number);
        char name[MAX_NAME_BYTES + sizeof "..."];
        snprintf(name, sizeof name, "%.*s%s", MAX_NAME_BYTES, site->name,
                 strlen(site->name) > MAX_NAME_BYTES ? "..." : "");

        json_open(json, NULL, '{');
        json_uint(json, "id", number);
        json_string(json, "name", name);
        json_string(json, "kind", origin_words[site->origin]);
        json_string(json, "group", site->group);
        json_string(json, "event", kind_words[site->kind]);
        json_string(json, "type", site->type);
        json_string(json, "activity", activities[site->activity]);
        json_string(json, "class", site->site_class ? site_class_words[site->site_class] : NULL);
        json_close(json, '}');
    }
    json_close(json, ']');
}

gt_status html_timeline_write(struct json_writer *json, struct spool *spool)
{
    struct html_timeline timeline = {.json = json, .spool = spool};
    timeline.failed = !track_order(spool, &timeline.tracks);

    json_open(json, "timeline", '{');
    json_int(json, "span_ns", spool->last_ns - spool->first_ns);
    json_uint(json, "whole_tracks", timeline.tracks.count);
    timeline.tracks.count = MIN(timeline.tracks.count, MAX_TRACKS);
    timeline.max_blocks = find_max_blocks(&timeline);
    write_outline(&timeline);

    json_open(json, "contents", '[');
    for (const struct spooled *event = spool_next(spool); event;)
        event = write_track(&timeline, event);
    json_close(json, ']');

    write_sites(&timeline);
    json_uint(json, "left_out", timeline.left_out);
    json_close(json, '}');

    vector_free(&timeline.tracks);
    vector_free(&timeline.is_shown);
    vector_free(&timeline.used_sites);
    return timeline.failed ? FAIL_NO_MEMORY() : spool_status(spool);
}
