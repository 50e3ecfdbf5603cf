/* Adds up events, digests and collectives by the second in which they ended. */
#include "analysis/recent.h"

#include "base/clock.h"

/* A digest longer than this replaces trimmed timeline, and so counts only in the overall total. */
static const int64_t LONGEST_DIGEST_NS = 3 * NS_PER_S;

static struct recent *recent_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct recent, sink);
}

/* Seconds are numbered from 1, so that 0 is before everything. */
static int64_t second_of(int64_t time_ns)
{
    return MAX(time_ns, 0) / NS_PER_S + 1;
}

void amount_add(struct amount *into, struct amount more, double factor)
{
    into->count += more.count;
    into->timed += more.timed;
    into->ns += more.ns * factor;
    into->bytes += more.bytes * factor;
}

static void window_add(struct recent_window *window, int64_t end_ns, struct amount amount,
                       bool dated)
{
    if (!window)
        return;
    amount_add(&window->total, amount, 1);

    int64_t second = second_of(end_ns);
    if (!dated || second <= window->newest_s - RECENT_SECONDS)
        return;

    window->newest_s = MAX(window->newest_s, second - RECENT_SECONDS);
    for (; window->newest_s < second; window->newest_s++)
        rolling_window_add(&window->seconds, RECENT_SECONDS, &(struct amount){0}, sizeof amount);

    struct amount *sum =
        rolling_window_newest(&window->seconds, (size_t)(window->newest_s - second));
    if (sum)
        amount_add(sum, amount, 1);
}

struct amount recent_second(const struct recent_window *window, int64_t now_ns, int age_s)
{
    int64_t age = window->newest_s - (second_of(now_ns) - age_s);
    const struct amount *sum =
        age < 0 ? NULL : rolling_window_newest(&window->seconds, (size_t)age);
    return sum ? *sum : (struct amount){0};
}

double recent_rate(const struct recent *recent, const struct recent_window *window, int64_t now_ns,
                   bool whole, struct amount *into)
{
    struct amount sum = whole ? window->total : (struct amount){0};
    int64_t since_ns = recent->first_ns;
    if (!whole) {
        for (int age_s = 0; age_s < RECENT_RATE_SECONDS; age_s++)
            amount_add(&sum, recent_second(window, now_ns, age_s), 1);
        since_ns = MAX(since_ns, recent->undated_until_ns);
        since_ns = MAX(since_ns, (second_of(now_ns) - RECENT_RATE_SECONDS) * NS_PER_S);
    }

    double per_second = now_ns > since_ns ? 1e9 / ((double)now_ns - (double)since_ns) : 0;
    amount_add(into, sum, per_second);
    return (double)sum.count * per_second;
}

/* Returns the summary of the period that holds `end_ns`, or NULL if that is no longer kept. */
static struct summary *summary_at(struct recent_site *site, int64_t end_ns)
{
    int64_t period = second_of(end_ns) / RECENT_PERIOD_SECONDS;
    if (period > site->periods[period % 2]) {
        site->periods[period % 2] = period;
        summary_clear(&site->summaries[period % 2]);
    }
    return period == site->periods[period % 2] ? &site->summaries[period % 2] : NULL;
}

void recent_durations(const struct recent_site *site, int64_t now_ns, struct summary *into)
{
    for (int i = 0; i < 2; i++)
        if (site->periods[i] + 1 >= second_of(now_ns) / RECENT_PERIOD_SECONDS)
            summary_merge(into, &site->summaries[i]);
}

static void *row_of(struct table *table, uint32_t key, size_t size)
{
    return table_row(table, table_intern(table, &key, sizeof key, size));
}

static void cover(struct recent *recent, int64_t first_ns, int64_t last_ns)
{
    recent->first_ns = MIN(recent->first_ns, first_ns);
    recent->last_ns = MAX(recent->last_ns, last_ns);
}

static double work_ns(const struct site *site, double self_ns)
{
    return site->site_class == GT_SITE_WORK ? self_ns : 0;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct recent *recent = recent_of(sink);
    struct recent_window *lane =
        catalog_track(recent->catalog, batch->track)->origin == ORIGIN_DEVICE
            ? row_of(&recent->lanes, batch->track, sizeof *lane)
            : NULL;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        struct recent_site *site =
            event->kind == EVENT_SPAN ? row_of(&recent->sites, event->site, sizeof *site) : NULL;
        if (!site)
            continue;

        int64_t end_ns = event->time_ns + event->duration_ns;
        struct amount amount = {event_turns(event), event_turns(event), (double)event->duration_ns,
                                0};
        cover(recent, event->time_ns, end_ns);
        window_add(&site->window, end_ns, amount, true);
        window_add(&recent->spans, end_ns, amount, true);

        amount.ns = work_ns(catalog_site(recent->catalog, event->site),
                            (double)(event->duration_ns - event->nested_ns));
        window_add(lane, end_ns, amount, true);

        struct summary *summary = summary_at(site, end_ns);
        if (summary && event_is_accumulated(event)) {
            summary_add_accumulated(summary, event);
        } else if (summary) {
            if (summary->moments.count == 0)
                summary->moments = NO_MOMENTS;
            moments_add_duration(&summary->moments, event->duration_ns);
            histogram_add(&summary->histogram, histogram_bucket(event->duration_ns), 1);
        }
    }
}

static void take_digest(struct sink *sink, const struct digest *digest)
{
    struct recent *recent = recent_of(sink);
    const struct site *described = catalog_site(recent->catalog, digest->key.site);
    const struct moments *moments = &digest->summary->moments;
    if (described->kind != EVENT_SPAN || !moments->count)
        return;

    struct amount amount = {moments->count, moments->count, (double)moments->total, 0};
    bool dated = (double)moments->last_ns - (double)moments->first_ns - (double)moments->max <
                 (double)LONGEST_DIGEST_NS;
    cover(recent, moments->first_ns, moments->last_ns);

    /* Lanes' digests are written in turn, so a long one does not mean that the trace was
     * trimmed. */
    if (digest->key.scope == SCOPE_LANE) {
        amount.ns = work_ns(described, (double)moments->total - (double)moments->nested);
        window_add(
            row_of(&recent->lanes, (uint32_t)digest->key.value, sizeof(struct recent_window)),
            moments->last_ns, amount, dated);
    }

    struct recent_site *site = digest->key.scope == SCOPE_SITE
                                   ? row_of(&recent->sites, digest->key.site, sizeof *site)
                                   : NULL;
    if (!site)
        return;

    window_add(&site->window, moments->last_ns, amount, dated);
    window_add(&recent->spans, moments->last_ns, amount, dated);
    struct summary *summary = dated ? summary_at(site, moments->last_ns) : NULL;
    if (summary)
        summary_merge(summary, digest->summary);
    if (!dated)
        recent->undated_until_ns = MAX(recent->undated_until_ns, moments->last_ns);
}

static struct recent_window *function_of(struct recent *recent, struct function_key key)
{
    struct table *table = &recent->collectives;
    struct recent_function *row = table_put(table, &key, struct recent_function);
    return row ? &row->window : NULL;
}

static void take_sums(struct sink *sink, const struct operation_sums *sums)
{
    const struct totals *totals = &sums->totals;
    if (sums->kind == SUMS_OF_SEQUENCE && totals->count)
        window_add(function_of(recent_of(sink), (struct function_key){sums->name, sums->category}),
                   0,
                   (struct amount){totals->count, totals->timed, (double)totals->total_ns,
                                   (double)totals->bytes},
                   false);
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct recent *recent = recent_of(sink);
    if (operation->member == NONE)
        return;

    const struct site *site = catalog_site(recent->catalog, operation->site);
    const struct member *member = catalog_member(recent->catalog, operation->member);
    bool timed = operation->timing != TIMING_NONE;
    int64_t duration_ns = timed ? operation->duration_ns : 0;
    int64_t end_ns = sum_ns(MAX(operation->start_ns, 0), MAX(duration_ns, 0));
    cover(recent, operation->start_ns, end_ns);
    window_add(function_of(recent, (struct function_key){site->name, site->group}), end_ns,
               (struct amount){1, timed, timed ? (double)operation_counted_ns(operation) : 0,
                               (double)operation_whole_bytes(operation, function_named(site->name),
                                                             member->size)},
               true);
}

/* A lane that is stuck in its first span has ended none, but must still be listed. */
static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    (void)process;
    struct recent *recent = recent_of(sink);
    vector_each (spans, const struct instance, span) {
        cover(recent, span->time_ns, span->time_ns);
        if (catalog_track(recent->catalog, span->track)->origin == ORIGIN_DEVICE)
            row_of(&recent->lanes, span->track, sizeof(struct recent_window));
    }
}

void recent_init(struct recent *recent, const struct catalog *catalog)
{
    *recent = (struct recent){
        .sink = {.events = take_events,
                 .open_spans = take_open_spans,
                 .digest = take_digest,
                 .sums = take_sums,
                 .operation = take_operation},
        .catalog = catalog,
        .first_ns = INT64_MAX,
    };
}

void recent_free(struct recent *recent)
{
    table_each (&recent->sites, struct recent_site, site) {
        summary_clear(&site->summaries[0]);
        summary_clear(&site->summaries[1]);
        rolling_window_free(&site->window.seconds);
    }
    table_each (&recent->lanes, struct recent_window, lane)
        rolling_window_free(&lane->seconds);
    table_each (&recent->collectives, struct recent_function, function)
        rolling_window_free(&function->window.seconds);
    rolling_window_free(&recent->spans.seconds);
    table_free(&recent->sites);
    table_free(&recent->lanes);
    table_free(&recent->collectives);
}
