/* Piling up durations by site and value. */
#include "analysis/statistics/values.h"

#include <stdlib.h>

#include "analysis/statistics/runs.h"

enum {
    PILES = 4096,
    SITE_STEP = 2531, /* the golden section of that, which keeps the sites' piles apart */
    PILE_SPANS = 240  /* an odd number of cache lines, so that piles use every set */
};

struct pile {
    uint64_t key; /* the site + 1, above the value; or 0 for a free pile */
    int64_t first_ns;
    int64_t last_ns;
    uint64_t count;
};

/* Only the pages of piles in use are ever touched. */
struct value_piles {
    struct pile piles[PILES];
    struct cell *cells[PILES];
    uint64_t nested_ns[PILES];
    uint32_t durations_ns[PILES][PILE_SPANS];
};

static void add_pile(struct value_piles *piles, size_t number)
{
    struct pile *pile = &piles->piles[number];
    struct run run = {
        .kind = EVENT_SPAN,
        .durations = {.ns = piles->durations_ns[number], .count = pile->count},
        .first_ns = pile->first_ns,
        .last_ns = pile->last_ns,
        .targets.cells = {piles->cells[number]},
    };
    struct adding adding = {.is_cached = true};
    run_sum(&adding, &run);
    run.moments.nested = piles->nested_ns[number];
    run_finish(&adding, &run);

    *pile = (struct pile){pile->key, INT64_MAX, INT64_MIN, 0};
    piles->nested_ns[number] = 0;
}

static struct cell *cell_of(struct statistics *statistics, const struct columns *columns,
                            size_t index)
{
    struct site_statistics *site = statistics_site(statistics, columns->sites[index]);
    return site ? statistics_value_cell(statistics, site, (uint32_t)columns->values[index]) : NULL;
}

static void add_singly(struct cell *cell, const struct columns *columns, size_t index)
{
    struct event event = columns_event(columns, index);
    cell_add_event(cell, &event);
}

/* Returns whether the span can go on that pile, which it takes if it is free. If not, the span has
 * been added to its cell. */
static bool take_pile(struct statistics *statistics, size_t number, uint64_t key,
                      const struct columns *columns, size_t index)
{
    struct value_piles *piles = statistics->value_piles;
    struct cell *cell = cell_of(statistics, columns, index);
    if (!cell || cell->key.scope != SCOPE_VALUE || piles->piles[number].key ||
        columns->durations_ns[index] >= DURATIONS_LIMIT_NS) {
        add_singly(cell, columns, index);
        return false;
    }

    piles->piles[number] = (struct pile){key, INT64_MAX, INT64_MIN, 0};
    piles->cells[number] = cell;
    return true;
}

ALWAYS_INLINE void pile_up(struct statistics *statistics, const struct batch *batch,
                           bool has_parents)
{
    struct value_piles *piles = statistics->value_piles;
    const struct columns *columns = batch->columns;
    const char *upcoming[] = {columns_upcoming(columns, 2), columns_upcoming(columns, 3)};
    const int64_t base_ns = columns->base_ns;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        PREFETCH(upcoming[i % 2] + 4 * i, 0, 2);
        uint64_t value = columns->values[i];
        if (!value)
            continue;

        _Static_assert(COLUMNS_HAS_VALUE >> 32 == 1, "the flag adds 1 to the site");
        uint64_t site = columns->sites[i];
        uint64_t key = value + (site << 32);
        size_t number = (site * SITE_STEP + value) % PILES;
        struct pile *pile = &piles->piles[number];
        int64_t duration_ns = columns->durations_ns[i];
        if (UNLIKELY(pile->key != key || duration_ns >= DURATIONS_LIMIT_NS) &&
            !take_pile(statistics, number, key, columns, i))
            continue;

        int64_t time_ns = base_ns + columns->ends_ns[i] - duration_ns;
        uint64_t piled = pile->count++;
        if (UNLIKELY(time_ns < pile->first_ns))
            pile->first_ns = time_ns;
        pile->last_ns = MAX(pile->last_ns, time_ns + duration_ns);
        piles->durations_ns[number][piled] = (uint32_t)duration_ns;
        if (has_parents)
            piles->nested_ns[number] += columns->nested_ns[i];
        if (UNLIKELY(piled == PILE_SPANS - 1))
            add_pile(piles, number);
    }
}

void values_add(struct statistics *statistics, const struct batch *batch)
{
    const struct columns *columns = batch->columns;
    if (!columns->has_values)
        return;
    if (!statistics->value_piles && statistics_may_defer(statistics))
        statistics->value_piles = calloc(1, sizeof *statistics->value_piles);

    if (statistics->value_piles && columns->parent_count)
        pile_up(statistics, batch, true);
    else if (statistics->value_piles)
        pile_up(statistics, batch, false);
    else
        for (size_t i = 0; i < batch->count; i++)
            if (columns->values[i])
                add_singly(cell_of(statistics, columns, i), columns, i);
}

/* The piles are freed for whichever values come next. */
void values_finish(struct statistics *statistics)
{
    struct value_piles *piles = statistics->value_piles;
    for (size_t number = 0; piles && number < PILES; number++) {
        if (piles->piles[number].count)
            add_pile(piles, number);
        if (piles->piles[number].key)
            piles->piles[number].key = 0;
    }
}

void values_free(struct statistics *statistics)
{
    free(statistics->value_piles);
    statistics->value_piles = NULL;
}
