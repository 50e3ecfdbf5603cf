/* A sink that keeps one process's last seconds, by site, lane and collective, for `gputap top`. It
 * goes by the events' own times, so a dead job's trace shows its last moments. */
#ifndef ANALYSIS_RECENT_H
#define ANALYSIS_RECENT_H

#include "base/rolling_window.h"
#include "event/catalog.h"
#include "event/sink.h"

enum {
    RECENT_SECONDS = 24,
    RECENT_RATE_SECONDS = 3, /* including the current, unfinished one */
    RECENT_PERIOD_SECONDS = 5
};

struct amount {
    uint64_t count;
    uint64_t timed; /* how many of `count` have a duration */
    double ns;
    double bytes;
};

/* The totals of one site, lane or collective function, by the second in which each span ended. */
struct recent_window {
    uint32_t key; /* the site, or the lane's track */
    int64_t newest_s;
    struct rolling_window seconds; /* a struct amount for each second up to `newest_s` */
    struct amount total;
};

struct recent_site {
    struct recent_window window;
    int64_t periods[2]; /* the periods that the summaries cover */
    struct summary summaries[2];
};

struct recent_function {
    struct function_key {
        const char *name;
        const char *category;
    } key;
    struct recent_window window;
};

struct recent {
    struct sink sink;
    const struct catalog *catalog;
    struct table sites;         /* struct recent_site */
    struct table lanes;         /* struct recent_window, of self time at work */
    struct table collectives;   /* struct recent_function */
    struct recent_window spans; /* of all sites together */

    /* The times of the first and last events. `first_ns` is INT64_MAX until there is one. */
    int64_t first_ns;
    int64_t last_ns;
    int64_t undated_until_ns; /* up to here there are totals, but not by second */
};

void recent_init(struct recent *recent, const struct catalog *catalog);
void recent_free(struct recent *recent);

void amount_add(struct amount *into, struct amount more, double factor);

/* Returns what ended in the second that is `age_s` before the second of `now_ns`. */
struct amount recent_second(const struct recent_window *window, int64_t now_ns, int age_s);

/* Returns the spans per second, over the last few seconds or the whole run. It also adds that
 * period to `into`: the counts as they are, and the time and bytes per second. */
double recent_rate(const struct recent *recent, const struct recent_window *window, int64_t now_ns,
                   bool whole, struct amount *into);

/* Merges in the durations of the last one to two periods. */
void recent_durations(const struct recent_site *site, int64_t now_ns, struct summary *into);

#endif
