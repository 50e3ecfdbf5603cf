/* Reads an operator's inputs from its span's details, and keeps one copy of each distinct set. */
#include "analysis/operators/shapes.h"

#include "base/text.h"
#include "event/details.h"

enum { MAX_SHAPES = 1 << 17, MAX_TEXT_BYTES = 16 << 20 };

static const char *keep_text(struct shapes *shapes, struct reader text)
{
    if (!text.left)
        return NULL;
    if (shapes->text_bytes >= MAX_TEXT_BYTES)
        return table_row(&shapes->texts, table_find(&shapes->texts, text.next, text.left));

    uint32_t before = table_count(&shapes->texts);
    const char *kept = text_intern_sized(&shapes->texts, (const char *)text.next, text.left);
    shapes->text_bytes += table_count(&shapes->texts) > before ? text.left : 0;
    return kept;
}

uint32_t shapes_add(struct shapes *shapes, const char *name, struct reader details)
{
    struct reader dims = {0};
    struct reader types = {0};
    struct reader values = {0};
    for (struct detail detail; details_next(&details, &detail);) {
        if (detail_is(&detail, DETAIL_INPUT_DIMS))
            dims = detail.string;
        else if (detail_is(&detail, DETAIL_INPUT_TYPES))
            types = detail.string;
        else if (detail_is(&detail, DETAIL_INPUT_VALUES))
            values = detail.string;
    }

    struct shape_key key = {name, keep_text(shapes, dims), NULL, NULL};
    if (!key.dims)
        return 0;
    key.types = keep_text(shapes, types);
    key.values = operator_has_cost(name) ? keep_text(shapes, values) : NULL;

    uint32_t count = table_count(&shapes->rows);
    uint32_t number =
        table_intern_within(&shapes->rows, &key, sizeof key, sizeof(struct shape), MAX_SHAPES);
    if (number == count)
        ((struct shape *)table_row(&shapes->rows, number))->cost = operator_cost(&key);
    return number + 1;
}

void shapes_free(struct shapes *shapes)
{
    table_free(&shapes->texts);
    table_free(&shapes->rows);
}
