/* Sorts the replay's links by kernel, keeps a bounded number, and writes them for
 * page/timeline_links.js. */
#include "report/html/links.h"

#include <inttypes.h>

#include "base/compare.h"

/* A link is a wakeup, a part of a path, or a stretch. There are two to four spans for each. */
enum { MAX_LINKS = 250000, MAX_LINKS_IF_MERGED = 55000, MIN_LINKS_OF_FILE = 10000 };

struct linked_kernel {
    struct kernel_key {
        const char *name;
        uint64_t process;
    } key;
    uint32_t track; /* any of its lanes */
    struct vector stretches;
};

static struct kernel_key key_of(const struct track *track)
{
    return (struct kernel_key){track->name, track->process};
}

void html_links_init(struct html_links *links, const struct catalog *catalog)
{
    *links = (struct html_links){0};
    excerpts_init(&links->excerpts, catalog, EXCERPTS_FOR_TIMELINE);
}

static int by_end(const void *left, const void *right)
{
    const struct wakeup *a = left;
    const struct wakeup *b = right;
    return FIRST_OF(COMPARE(a->end_ns, b->end_ns), COMPARE(a->track, b->track));
}

static int ends_by(const void *stretch, const void *time_ns)
{
    return COMPARE(((const struct linked_stretch *)stretch)->to_ns, *(const int64_t *)time_ns);
}

struct linked_stretch *linked_stretch_in(const struct vector *stretches, int64_t from_ns,
                                         int64_t to_ns)
{
    size_t index = vector_count_before(stretches, struct linked_stretch, &from_ns, ends_by);
    struct linked_stretch *stretch = vector_get(stretches, struct linked_stretch, index);
    return stretch && stretch->from_ns <= to_ns ? stretch : NULL;
}

static size_t links_in(const struct linked_stretch *stretch)
{
    return 1 + stretch->wakeups.count + stretch->path.count;
}

static struct linked_kernel *kernel_of(const struct html_links *links, const struct track *track)
{
    struct kernel_key key = key_of(track);
    return track->origin == ORIGIN_DEVICE ? table_get(&links->kernels, &key) : NULL;
}

static void add_stretch(struct html_links *links, const struct lane_links *found,
                        const struct covered_stretch *covered)
{
    if (covered->first_part == covered->end_part)
        return;

    const struct path_stretch *part =
        vector_at(&found->path, struct path_stretch, covered->first_part);
    const struct catalog *catalog = links->excerpts.catalog;
    struct kernel_key key = key_of(catalog_track(catalog, part->track));
    struct linked_kernel *kernel = table_put(&links->kernels, &key, struct linked_kernel);
    struct linked_stretch *stretch =
        kernel ? vector_push(&kernel->stretches, struct linked_stretch) : NULL;
    if (!stretch) {
        links->failed = true;
        return;
    }

    kernel->track = part->track;
    stretch->from_ns = covered->from_ns;
    stretch->to_ns = covered->to_ns;
    for (size_t i = covered->first_part; i < covered->end_part; i++)
        links->failed |=
            !vector_append(&stretch->path, vector_at(&found->path, struct path_stretch, i));
    links->count += links_in(stretch);
}

static void add_wakeups(struct html_links *links, struct vector *wakeups)
{
    vector_sort(wakeups, struct wakeup, by_end);
    vector_each (wakeups, const struct wakeup, wakeup) {
        struct linked_kernel *kernel =
            kernel_of(links, catalog_track(links->excerpts.catalog, wakeup->track));
        struct linked_stretch *stretch =
            kernel ? linked_stretch_in(&kernel->stretches, wakeup->end_ns, wakeup->end_ns) : NULL;
        if (stretch) {
            links->failed |= !vector_append(&stretch->wakeups, wakeup);
            links->count++;
        }
    }
}

/* Ends the stretch early, so that it keeps at most that share of its wakeups. */
static void shorten(struct linked_stretch *stretch, double share)
{
    const struct wakeup *wakeups = stretch->wakeups.items;
    size_t kept = (size_t)((double)stretch->wakeups.count * share);
    if (kept == stretch->wakeups.count)
        return;

    stretch->to_ns = MAX(wakeups[kept].end_ns - 1, stretch->from_ns);
    while (kept > 0 && wakeups[kept - 1].end_ns > stretch->to_ns)
        kept--;
    stretch->wakeups.count = kept;

    kept = 0;
    vector_each (&stretch->path, struct path_stretch, part) {
        part->to_ns = MIN(part->to_ns, stretch->to_ns);
        if (part->to_ns > part->from_ns)
            *vector_at(&stretch->path, struct path_stretch, kept++) = *part;
    }
    stretch->path.count = kept;
}

/* Shortens the stretches of the kernels from `first` on, which have `count` links, to `room`. */
static void fit(struct html_links *links, uint32_t first, size_t count, size_t room)
{
    for (uint32_t number = first; count > room && number < table_count(&links->kernels); number++) {
        struct linked_kernel *kernel = table_row(&links->kernels, number);
        vector_each (&kernel->stretches, struct linked_stretch, stretch) {
            links->count -= links_in(stretch);
            shorten(stretch, (double)room / (double)count);
            links->count += links_in(stretch);
        }
    }
}

void html_links_find(struct html_links *links, size_t files)
{
    const struct catalog *catalog = links->excerpts.catalog;
    uint32_t first_kernel = table_count(&links->kernels);
    size_t before = links->count;

    for (; links->processes < table_count(&catalog->processes); links->processes++) {
        struct lane_links found = {0};
        if (links->excerpts.lane_count || links->excerpts.failed)
            links->failed |= !replay_find_links(&links->excerpts, links->processes, &found);
        vector_each (&found.covered, const struct covered_stretch, covered)
            add_stretch(links, &found, covered);
        add_wakeups(links, &found.wakeups);
        lane_links_free(&found);
    }

    fit(links, first_kernel, links->count - before, MAX(MAX_LINKS / files, MIN_LINKS_OF_FILE));
    links->is_full = links->count >= MAX_LINKS;
    excerpts_clear(&links->excerpts);
    excerpts_init(&links->excerpts, catalog, EXCERPTS_FOR_TIMELINE);
}

void html_links_shorten_for_merging(struct html_links *links)
{
    fit(links, 0, links->count, MAX_LINKS_IF_MERGED);
}

const struct vector *html_links_of_track(const struct html_links *links, const struct track *track)
{
    const struct linked_kernel *kernel = kernel_of(links, track);
    return kernel ? &kernel->stretches : NULL;
}

static int64_t page_ns(const struct spool *spool, uint32_t track, int64_t time_ns)
{
    return spool_shared_ns(spool, track, time_ns) - spool->first_ns;
}

/* A wakeup is five numbers: the time since the last one's end, the time from its signal to its end,
 * its track, the track that gave the signal, and its cause. */
static void write_wakeups(struct json_writer *json, const struct linked_stretch *stretch,
                          const struct spool *spool, int64_t last_ns)
{
    json_open(json, "wakeups", '[');
    vector_each (&stretch->wakeups, const struct wakeup, wakeup) {
        int64_t end_ns = page_ns(spool, wakeup->track, wakeup->end_ns);
        fprintf(json->out, "%s%" PRId64 ",%" PRId64 ",%" PRIu32 ",%" PRIu32 ",%d",
                wakeup == stretch->wakeups.items ? "" : ",", end_ns - last_ns,
                end_ns - page_ns(spool, wakeup->track, wakeup->signal_ns), wakeup->track,
                wakeup->by_track, (int)wakeup->cause);
        last_ns = end_ns;
    }
    json_close(json, ']');
}

/* A part of the path is three numbers: the gap before it, its length, and its track. */
static void write_path(struct json_writer *json, const struct linked_stretch *stretch,
                       const struct spool *spool, int64_t last_ns)
{
    json_open(json, "path", '[');
    for (size_t i = stretch->path.count; i-- > 0;) {
        const struct path_stretch *part = vector_at(&stretch->path, struct path_stretch, i);
        int64_t from_ns = MAX(page_ns(spool, part->track, part->from_ns), last_ns);
        int64_t to_ns = MAX(page_ns(spool, part->track, part->to_ns), from_ns);
        fprintf(json->out, "%" PRId64 ",%" PRId64 ",%" PRIu32 "%s", from_ns - last_ns,
                to_ns - from_ns, part->track, i ? "," : "");
        last_ns = to_ns;
    }
    json_close(json, ']');
}

void html_links_write(struct json_writer *json, const struct html_links *links,
                      const struct spool *spool)
{
    json_open(json, "links", '[');
    table_each (&links->kernels, const struct linked_kernel, kernel) {
        vector_each (&kernel->stretches, const struct linked_stretch, stretch) {
            int64_t from_ns = page_ns(spool, kernel->track, stretch->from_ns);
            json_open(json, NULL, '{');
            json_uint(json, "track", kernel->track);
            json_int(json, "from_ns", from_ns);
            json_int(json, "to_ns", page_ns(spool, kernel->track, stretch->to_ns));
            write_wakeups(json, stretch, spool, from_ns);
            write_path(json, stretch, spool, from_ns);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

void html_links_free(struct html_links *links)
{
    table_each (&links->kernels, struct linked_kernel, kernel) {
        vector_each (&kernel->stretches, struct linked_stretch, stretch) {
            vector_free(&stretch->wakeups);
            vector_free(&stretch->path);
        }
        vector_free(&kernel->stretches);
    }
    table_free(&links->kernels);
    excerpts_clear(&links->excerpts);
}
