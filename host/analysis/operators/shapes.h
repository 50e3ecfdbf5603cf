/* Keeps one copy of each set of inputs that an operator was called with, and works out its cost. */
#ifndef ANALYSIS_OPERATORS_SHAPES_H
#define ANALYSIS_OPERATORS_SHAPES_H

#include "base/buffer.h"
#include "base/table.h"

/* The least work that one call does. Both are 0 if they are not known. */
struct operator_cost {
    double flops;
    double bytes; /* each input read once, and each result written once */
};

/* The three texts are lists with an item for each input, as PyTorch writes them, or NULL. */
struct shape {
    struct shape_key {
        const char *name; /* the operator's */
        const char *dims;
        const char *types;
        const char *values; /* of the scalars; kept only where the cost depends on them */
    } key;
    struct operator_cost cost;
};

/* All zeros is empty. */
struct shapes {
    struct table texts;
    struct table rows;
    size_t text_bytes;
};

/* Returns the number + 1 of the shape in a span's details, or 0 if it has none or there is no room
 * for more. `name` is interned. */
uint32_t shapes_add(struct shapes *shapes, const char *name, struct reader details);

/* Takes what shapes_add returned. 0 gives NULL. */
static inline const struct shape *shapes_get(const struct shapes *shapes, uint32_t number)
{
    return table_row(&shapes->rows, number - 1);
}

void shapes_free(struct shapes *shapes);

/* Whether operator_cost has a formula for the operator. These two are in cost.c. */
bool operator_has_cost(const char *name);
struct operator_cost operator_cost(const struct shape_key *key);

#endif
