/* Sorts the replay's links by kernel, keeps a bounded number, and writes them for
 * page/timeline_links.js. */
#include "report/html/links.h"

#include <inttypes.h>

#include "base/compare.h"

/* A link is a wakeup, a part of a path, or a stretch. There are about two spans for each. */
enum { MAX_LINKS = 250000, MAX_LINKS_IF_MERGED = 80000, MIN_LINKS_OF_FILE = 10000 };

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

static size_t links_in(const struct linked_stretch *stretch)
{
    return 1 + stretch->wakeups.count + stretch->path.count;
}

/* Whether the lane is the kernel's, and the time lies in the stretch. */
static bool belongs(const struct html_links *links, const struct linked_kernel *kernel,
                    const struct linked_stretch *stretch, uint32_t track, int64_t time_ns)
{
    return catalog_track(links->excerpts.catalog, track)->name == kernel->key.name &&
           time_ns >= stretch->from_ns && time_ns <= stretch->to_ns;
}

/* A stretch with no path names no kernel, so it is left out. */
static void pass_over_wakeups(const struct lane_links *found, struct selection_piece piece, size_t *next)
{
    for (const struct wakeup *wakeup; (wakeup = vector_get(&found->wakeups, struct wakeup, *next)) &&
         wakeup->end_ns >= piece.from_ns && wakeup->end_ns <= piece.to_ns;)
        ++*next;
}

/* The replay lists wakeups and paths a stretch at a time. `next` holds the first of each that no
 * stretch has taken. */
static void add_stretch(struct html_links *links, const struct lane_links *found,
                        struct selection_piece piece, size_t next[2])
{
    const struct path_stretch *part = vector_get(&found->path, struct path_stretch, next[0]);
    if (!part || part->to_ns < piece.from_ns || part->to_ns > piece.to_ns) {
        pass_over_wakeups(found, piece, &next[1]);
        return;
    }

    struct kernel_key key = key_of(catalog_track(links->excerpts.catalog, part->track));
    struct linked_kernel *kernel = table_put(&links->kernels, &key, struct linked_kernel);
    struct linked_stretch *stretch =
        kernel ? vector_push(&kernel->stretches, struct linked_stretch) : NULL;
    if (!stretch) {
        links->failed = true;
        return;
    }

    kernel->track = part->track;
    *stretch = (struct linked_stretch){.from_ns = piece.from_ns, .to_ns = piece.to_ns};
    for (; (part = vector_get(&found->path, struct path_stretch, next[0])) &&
           belongs(links, kernel, stretch, part->track, part->to_ns);
         next[0]++)
        links->failed |= !vector_append(&stretch->path, part);
    for (const struct wakeup *wakeup;
         (wakeup = vector_get(&found->wakeups, struct wakeup, next[1])) &&
         belongs(links, kernel, stretch, wakeup->track, wakeup->end_ns);
         next[1]++)
        links->failed |= !vector_append(&stretch->wakeups, wakeup);

    vector_sort(&stretch->wakeups, struct wakeup, by_end);
    links->count += links_in(stretch);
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
        size_t next[2] = {0, 0};
        if (links->excerpts.lane_count || links->excerpts.failed)
            links->failed |= !replay_find_links(&links->excerpts, links->processes, &found);
        vector_each (&found.covered, const struct selection_piece, piece)
            add_stretch(links, &found, *piece, next);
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
    struct kernel_key key = key_of(track);
    const struct linked_kernel *kernel =
        track->origin == ORIGIN_DEVICE ? table_get(&links->kernels, &key) : NULL;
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
