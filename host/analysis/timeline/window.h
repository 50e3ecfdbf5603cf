/* The sink that passes on only the part of a trace that --from, --to or --steps selects. */
#ifndef ANALYSIS_TIMELINE_WINDOW_H
#define ANALYSIS_TIMELINE_WINDOW_H

#include "event/catalog.h"
#include "event/sink.h"

/* A zeroed window selects everything. */
struct window {
    int64_t from_ns; /* since the process's first event */
    int64_t to_ns;
    uint64_t first_step; /* these two are a step's number + 1, or 0 for no limit */
    uint64_t last_step;
    bool whole_spans; /* a span that crosses an edge is left out, instead of being cut */
};

static inline bool window_has_steps(const struct window *window)
{
    return window->first_step || window->last_step;
}

static inline bool window_is_set(const struct window *window)
{
    return window->from_ns || window->to_ns || window_has_steps(window);
}

/* A file is read into the filter up to three times: to find the window's times; with steps, to find
 * the calls made in them; and last to pass the events on. */
struct window_filter {
    struct sink sink;
    struct window window;
    const char *step_name;
    enum { WINDOW_FINDS_TIMES, WINDOW_FINDS_CALLS, WINDOW_FILTERS } pass;

    const struct catalog *catalog;
    uint32_t first_process; /* the file's first process in that catalog */
    struct sink *out;

    struct vector bounds; /* by the file's processes */
    struct event events[BATCH_EVENTS];
};

void window_filter_init(struct window_filter *filter, struct window window, const char *step_name);

/* Call this before each reading, with the catalog that the reading adds to. Returns the sink. */
struct sink *window_filter_start(struct window_filter *filter, const struct catalog *catalog,
                                 struct sink *out);

/* Call this after each reading but the last. */
void window_filter_advance(struct window_filter *filter);
void window_filter_free(struct window_filter *filter);

#endif
