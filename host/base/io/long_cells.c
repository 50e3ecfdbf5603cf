/* A long text shows its start. If another in its column starts alike, it shows the place where the
 * two part as well. If they still look alike, they are numbered. */
#include "base/io/long_cells.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/io/short_name.h"
#include "base/text.h"

enum { HEAD_CHARACTERS = 14, MAX_WORD_BYTES = 20, NUMBER_CHARACTERS = 8, MAX_ESCAPE_BYTES = 4 };

bool long_cells_add(struct vector *cells, size_t row, size_t column, const char *whole)
{
    size_t size = MAX_ESCAPE_BYTES * strlen(whole) + 1;
    char *texts = malloc(2 * size);
    struct long_cell *cell = texts ? vector_push(cells, struct long_cell) : NULL;
    if (!cell) {
        free(texts);
        return false;
    }

    *cell = (struct long_cell){row, column, texts, .stripped = texts + size};
    text_for_terminal(cell->whole, size, whole);
    name_strip(cell->stripped, size, cell->whole);
    return true;
}

static int bytes_of_characters(const char *text, size_t characters)
{
    int size = 0;
    while (text[size] && ((text[size] & 0xc0) == 0x80 || characters-- > 0))
        size++;
    return size;
}

/* Writes at most so many characters, of which the last three are dots if the text goes on. */
static void cut(char *out, size_t out_size, const char *text, size_t characters)
{
    bool fits = !text[bytes_of_characters(text, characters)];
    snprintf(out, out_size, "%.*s%s", bytes_of_characters(text, fits ? characters : characters - 3),
             text, fits ? "" : "...");
}

static int by_shown(const void *left, const void *right)
{
    const struct long_cell *a = left;
    const struct long_cell *b = right;
    int order = a->column != b->column ? COMPARE(a->column, b->column) : strcmp(a->shown, b->shown);
    order = order ? order : strcmp(a->stripped, b->stripped);
    order = order ? order : strcmp(a->whole, b->whole);
    return order ? order : COMPARE(a->row, b->row);
}

static int by_place(const void *left, const void *right)
{
    const struct long_cell *a = left;
    const struct long_cell *b = right;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->column, b->column);
}

static size_t shared_bytes(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && a[size] == b[size])
        size++;
    return size;
}

static void show_from(struct long_cell *cell, size_t differs_at)
{
    const char *text = cell->stripped;
    int head = bytes_of_characters(text, HEAD_CHARACTERS);
    size_t start = differs_at;
    while (start > 0 && ((text[start] & 0xc0) == 0x80 ||
                         (differs_at - start < MAX_WORD_BYTES &&
                          (!text[start] || isalnum((unsigned char)text[start - 1])))))
        start--;

    /* If the text ends soon after, there is room to start earlier. */
    size_t room = CELL_CHARACTERS - HEAD_CHARACTERS - 3;
    size_t size = strlen(text);
    while (start > 0 && (size - start < room || (text[start] & 0xc0) == 0x80))
        start--;
    if (start <= (size_t)head)
        return;

    int used = snprintf(cell->shown, sizeof cell->shown, "%.*s...", head, text);
    cut(cell->shown + used, sizeof cell->shown - (size_t)used, text + start, room);
}

/* The cells look alike, and are in order of their texts, so the most similar are neighbours. */
static void show_differences(struct long_cell *first, struct long_cell *end)
{
    for (struct long_cell *cell = first, *next; cell < end;) {
        for (next = cell; next < end && !strcmp(next->stripped, cell->stripped);)
            next++;

        size_t before = cell > first ? shared_bytes(cell->stripped, cell[-1].stripped) : 0;
        size_t after = next < end ? shared_bytes(cell->stripped, next->stripped) : 0;
        for (; cell < next; cell++)
            show_from(cell, MAX(before, after));
    }
}

/* A text's number is that of the first row that has it, so no two texts share one. */
static void add_numbers(struct long_cell *first, struct long_cell *end)
{
    if (!strcmp(first->whole, end[-1].whole))
        return;

    size_t row = 0;
    for (struct long_cell *cell = first; cell < end; cell++) {
        char text[CELL_BYTES - 24];
        row = cell > first && !strcmp(cell->whole, cell[-1].whole) ? row : cell->row;
        cut(text, sizeof text, cell->shown, CELL_CHARACTERS - NUMBER_CHARACTERS);
        snprintf(cell->shown, sizeof cell->shown, "%s #%zu", text, row);
    }
}

static void for_each_alike(struct vector *cells,
                           void (*change)(struct long_cell *first, struct long_cell *end))
{
    vector_sort(cells, struct long_cell, by_shown);
    struct long_cell *all = cells->items;
    for (size_t first = 0, end = 0; first < cells->count; first = end) {
        while (end < cells->count && all[end].column == all[first].column &&
               !strcmp(all[end].shown, all[first].shown))
            end++;
        change(all + first, all + end);
    }
}

void long_cells_shorten(struct vector *cells)
{
    vector_each (cells, struct long_cell, cell)
        cut(cell->shown, sizeof cell->shown, cell->stripped, CELL_CHARACTERS);
    for_each_alike(cells, show_differences);
    for_each_alike(cells, add_numbers);
    vector_sort(cells, struct long_cell, by_place);
}

void long_cells_free(struct vector *cells)
{
    vector_each (cells, struct long_cell, cell)
        free(cell->whole);
    vector_free(cells);
}
