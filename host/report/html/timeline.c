/* Divides a budget of blocks among the tracks, and writes them for page/timeline_model.js. */
#include "report/html/writer.h"

#include <string.h>

#include "event/words.h"
#include "report/html/track.h"

enum { MAX_BLOCKS = 400000, MAX_TRACKS = 40000, MAX_NAME_BYTES = 600 };

struct html_timeline {
    struct json_writer *json;
    struct spool *spool;
    const struct html_links *links;
    struct vector roles;      /* const struct role_row *, by track */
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

static void list_roles(struct html_timeline *timeline, const gt_snapshot *snapshot)
{
    vector_each (&snapshot->roles, const struct role_row, role) {
        for (const struct statistics_row *row = role->first_lane; row != role->end_lane; row++) {
            const struct role_row **of_track =
                vector_reach(&timeline->roles, const struct role_row *, row->track);
            if (of_track)
                *of_track = role;
            timeline->failed |= !of_track;
        }
    }
}

static void write_lane(const struct html_timeline *timeline, const struct ordered_track *entry)
{
    const struct role_row **role =
        vector_get(&timeline->roles, const struct role_row *, entry->number);
    json_uint(timeline->json, "lane", entry->track->number);
    json_uint(timeline->json, "tap", entry->track->tap);
    json_string(timeline->json, "role",
                role && *role ? html_role_name(*role).text : entry->track->role);
    json_bool(timeline->json, "has_role", entry->track->role);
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
            json_string(json, "kernel", entry->family == FAMILY_LANES ? entry->track->name : NULL);
        }
        if (entry->family == FAMILY_LANES)
            write_lane(timeline, entry);
        catalog_describe_track(entry->track, name, sizeof name);
        json_string(json, "name", name);
        json_uint(json, "id", entry->number);
        json_close(json, '}');
        set_flag(timeline, &timeline->is_shown, entry->number);
    }
    json_close(json, ']');
}

static void write_strip(struct html_timeline *timeline, const struct strip *strip)
{
    strip_write(timeline->json, strip);
    vector_each (&strip->blocks, const struct block, block) {
        set_flag(timeline, &timeline->used_sites, block->site);
        for (size_t i = 0; i < block->layer_count; i++)
            set_flag(timeline, &timeline->used_sites, block->layers[i].site);
    }
}

static void write_track(struct html_timeline *timeline, const struct html_track *track)
{
    struct json_writer *json = timeline->json;
    json_open(json, NULL, '{');
    json_uint(json, "id", track->number);
    json_index(json, "block", track->block);
    json_open(json, "strips", '[');
    vector_each (&track->blocks.strips, const struct strip, strip)
        write_strip(timeline, strip);
    json_close(json, ']');

    json_open(json, "claims", '[');
    vector_each (&track->claims, const struct lane_claim, claim) {
        json_int(json, NULL, claim->time_ns);
        json_uint(json, NULL, claim->launch);
    }
    json_close(json, ']');
    if (track->claims_end_ns)
        json_int(json, "claims_end_ns", track->claims_end_ns);
    json_close(json, '}');
}

static void write_contents(struct html_timeline *timeline)
{
    json_open(timeline->json, "contents", '[');
    for (const struct spooled *event = spool_next(timeline->spool); event;) {
        struct html_track track;
        bool is_shown = has_flag(&timeline->is_shown, event->key.track);
        event = html_track_read(&track, timeline->spool, event, timeline->links,
                                is_shown ? timeline->max_blocks : 0);
        if (is_shown)
            write_track(timeline, &track);
        timeline->left_out += track.blocks.left_out;
        timeline->failed |= track.blocks.failed;
        html_track_free(&track);
    }
    json_close(timeline->json, ']');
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
        json_string(json, "file", site->file);
        if (site->line)
            json_uint(json, "line", site->line);
        json_string(json, "activity", activities[site->activity]);
        json_string(json, "class", site->site_class ? site_class_words[site->site_class] : NULL);
        json_close(json, '}');
    }
    json_close(json, ']');
}

gt_status html_timeline_write(struct json_writer *json, struct spool *spool,
                              struct html_links *links, const gt_snapshot *snapshot)
{
    struct html_timeline timeline = {.json = json, .spool = spool, .links = links};
    timeline.failed = !track_order(spool, &timeline.tracks) || links->failed;
    list_roles(&timeline, snapshot);
    if (spool->count > MAX_BLOCKS)
        html_links_shorten_for_merging(links);

    json_open(json, "timeline", '{');
    json_int(json, "span_ns", spool->last_ns - spool->first_ns);
    json_uint(json, "whole_tracks", timeline.tracks.count);
    timeline.tracks.count = MIN(timeline.tracks.count, MAX_TRACKS);
    timeline.max_blocks = find_max_blocks(&timeline);
    write_outline(&timeline);

    write_contents(&timeline);
    write_sites(&timeline);
    html_links_write(json, links, spool);
    json_uint(json, "left_out", timeline.left_out);
    json_close(json, '}');

    vector_free(&timeline.roles);
    vector_free(&timeline.tracks);
    vector_free(&timeline.is_shown);
    vector_free(&timeline.used_sites);
    return timeline.failed ? FAIL_NO_MEMORY() : spool_status(spool);
}
