/* Prints tables for a terminal, with columns as wide as their cells and users' text made safe. */
#ifndef BASE_IO_TEXT_TABLE_H
#define BASE_IO_TEXT_TABLE_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/vector.h"

enum { TEXT_TABLE_COLUMNS = 12 };

/* Limits for a table that must fit a screen. `measure` gives a text's width in columns. */
struct text_fit {
    size_t cell_columns;
    size_t line_columns; /* the table's columns that would pass it are left out */
    size_t (*measure)(const char *text, size_t size);
};

/* Start with the title and one letter for each column: 'l' or 'r' for its alignment. A column
 * with nothing under its heading is not shown. */
struct text_table {
    const char *title;
    const char *alignments;
    const struct text_fit *fit; /* or NULL */

    struct buffer cells;      /* each ends with a NUL */
    struct vector long_cells; /* those that are filled in when it is printed; none with `fit` */
    size_t cell_count;
    size_t widths[TEXT_TABLE_COLUMNS];
    bool used[TEXT_TABLE_COLUMNS];
    size_t hidden_rows;
};

/* Cells fill row after row, the headings first. Long ones are shortened. NULL is an empty cell. */
void text_table_cell(struct text_table *table, const char *text);
void text_table_cellf(struct text_table *table, const char *format, ...) PRINTF_LIKE(2);
void text_table_headings(struct text_table *table, const char *const *headings);

/* Says whether to add another row, and counts it as hidden if not. A `top` of 0 takes all. */
bool text_table_wants_row(struct text_table *table, size_t top);

/* Writes nothing for a table with no rows. Frees the table, and returns the lines written. */
size_t text_table_print(struct text_table *table, FILE *out);

/* Writes the text, made safe, in indented lines of at most 100 columns. */
void text_paragraph(FILE *out, int indent, const char *text);

#endif
