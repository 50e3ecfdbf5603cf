/* Merges summaries of spans, and works out their means, deviations and percentiles. */
#include "event/summary.h"

#include <math.h>

/* Counts stop here, so that a damaged file cannot make one wrap round to a divisor of 0. */
static const uint64_t MAX_COUNTED = UINT64_C(1) << 62;

void moments_add_instant(struct moments *moments, const struct event *event)
{
    int64_t value = event->kind == EVENT_COUNTER ? (int64_t)event->value : 0;
    if (event->time_ns >= moments->last_ns)
        moments->last_value = value;

    moments->count++;
    moments->total += (uint128)(int128)value;
    moments->min = MIN(moments->min, value);
    moments->max = MAX(moments->max, value);
    moments_add_rest(moments, event);
}

void moments_merge(struct moments *into, const struct moments *from)
{
    if (from->count == 0)
        return;
    if (into->count == 0) {
        *into = *from;
        into->count = MIN(from->count, MAX_COUNTED);
        return;
    }

    if (from->last_ns >= into->last_ns) {
        into->last_ns = from->last_ns;
        into->last_value = from->last_value;
    }
    into->first_ns = MIN(into->first_ns, from->first_ns);
    into->min = MIN(into->min, from->min);
    into->max = MAX(into->max, from->max);

    into->count = (uint64_t)MIN((uint128)into->count + from->count, MAX_COUNTED);
    into->total += from->total;
    into->squares += from->squares;
    into->nested += from->nested;
    into->failures += from->failures;
    into->failed_ns += from->failed_ns;
    into->bytes += from->bytes;
    into->flops += from->flops;
    into->cycles += from->cycles;
    into->turns += from->turns;
    into->accumulations += from->accumulations;
}

double moments_mean(const struct moments *moments)
{
    return (double)(int128)moments->total / (double)moments->count;
}

/* Squares are taken about the mean's whole part in integers, so nothing cancels in doubles. */
double moments_deviation(const struct moments *moments)
{
    uint128 whole = moments->total / moments->count;
    uint128 rest = moments->total % moments->count;
    uint128 about_whole = moments->squares - whole * (whole * moments->count + 2 * rest);

    double count = (double)moments->count;
    double fraction = (double)rest / count;
    return sqrt(fmax((double)about_whole / count - fraction * fraction, 0));
}

/* The squares are rounded up, so that the variance is never negative, and the extremes outwards, so
 * that the mean lies between them. */
void summary_add_accumulated(struct summary *summary, const struct event *event)
{
    uint64_t turns = event_turns(event);
    uint64_t total_ns = (uint64_t)event->duration_ns;
    struct moments added = {
        .count = turns,
        .total = total_ns,
        .squares = ((uint128)total_ns * total_ns + turns - 1) / turns,
        .nested = (uint64_t)event->nested_ns,
        .min = (int64_t)(total_ns / turns),
        .max = (int64_t)(total_ns / turns + (total_ns % turns != 0)),
        .first_ns = event->time_ns,
        .last_ns = event->time_ns + event->duration_ns,
        .turns = turns,
        .accumulations = 1,
    };
    moments_merge(&summary->moments, &added);
    histogram_add(&summary->histogram, histogram_bucket(event_turn_ns(event)), turns);
}

int64_t summary_percentile(const struct summary *summary, unsigned per_mille)
{
    uint64_t rank = (uint64_t)(((uint128)summary->moments.count * per_mille + 999) / 1000);
    int64_t middle = histogram_nth_smallest(&summary->histogram, rank);
    return CLAMP(middle, summary->moments.min, summary->moments.max);
}

void summary_merge(struct summary *into, const struct summary *from)
{
    moments_merge(&into->moments, &from->moments);
    histogram_merge(&into->histogram, &from->histogram);
}

void summary_clear(struct summary *summary)
{
    summary->moments = (struct moments){0};
    histogram_free(&summary->histogram);
}
