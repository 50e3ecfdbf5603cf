/* The sink that keeps one process's last seconds, by site, lane and collective. It goes by the
 * events' own times, so a dead job's trace shows its last moments. */
#ifndef ANALYSIS_RECENT_H
#define ANALYSIS_RECENT_H

#include "event/catalog.h"
#include "event/sink.h"

enum {
    RECENT_SECONDS = 24,
    RECENT_RATE_SECONDS = 3, /* the last of which has only begun */
    RECENT_PERIOD_SECONDS = 5
};

struct amount {
    uint64_t count;
    uint64_t timed; /* of those */
    double ns;
    double bytes;
};

/* The recent past of one site, lane or function. Things count in the second in which they ended. */
struct trail {
    uint32_t key; /* the site, or the lane's track */
    int64_t newest_s;
    struct amount seconds[RECENT_SECONDS];
    struct amount total;
};

struct site_trail {
    struct trail trail;
    int64_t periods[2]; /* which ones the summaries are of */
    struct summary summaries[2];
};

struct function_trail {
    struct function_key {
        const char *name;
        const char *category;
    } key;
    struct trail trail;
};

struct recent {
    struct sink sink;
    const struct catalog *catalog;
    struct table sites;       /* struct site_trail */
    struct table lanes;       /* struct trail, of self time at work */
    struct table collectives; /* struct function_trail */
    struct trail spans;       /* all of them */

    /* Of all that was seen. The first is INT64_MAX until there is something. */
    int64_t first_ns;
    int64_t last_ns;
    int64_t undated_until_ns; /* up to here there are totals, but not by second */
};

void recent_init(struct recent *recent, const struct catalog *catalog);
void recent_free(struct recent *recent);

void amount_add(struct amount *into, struct amount more, double factor);

/* What ended `age_s` whole seconds before the second of `now_ns`. */
struct amount trail_second(const struct trail *trail, int64_t now_ns, int age_s);

/* Returns the count for each second, over the last few or the whole run. It adds that time's
 * amount to `into`: the counts whole, and the time and bytes for each second. */
double recent_rate(const struct recent *recent, const struct trail *trail, int64_t now_ns,
                   bool whole, struct amount *into);

/* Merges in the durations of the last one to two periods. */
void recent_durations(const struct site_trail *site, int64_t now_ns, struct summary *into);

#endif
