/* Shortens the texts of a table that are too long for a cell, so that different ones still differ.
 */
#ifndef BASE_IO_LONG_CELLS_H
#define BASE_IO_LONG_CELLS_H

#include "base/vector.h"

enum { CELL_CHARACTERS = 48, CELL_BYTES = 4 * CELL_CHARACTERS + 16 };

struct long_cell {
    size_t row;
    size_t column;
    char *whole;
    char *stripped;
    char shown[CELL_BYTES];
};

/* Appends a struct long_cell.  Returns false if memory ran out. */
bool long_cells_add(struct vector *cells, size_t row, size_t column, const char *whole);

/* Sets what each shows, and leaves them in the order of the table. */
void long_cells_shorten(struct vector *cells);
void long_cells_free(struct vector *cells);

#endif
