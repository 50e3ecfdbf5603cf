/* Lays out tables and wrapped paragraphs of text for a terminal. */
#include "base/io/text_table.h"

#include <string.h>

#include "base/io/long_cells.h"
#include "base/phrase.h"
#include "base/text.h"

enum { LINE_CHARACTERS = 100, TEXT_BYTES = 4096 };

static size_t column_count(const struct text_table *table)
{
    return strlen(table->alignments);
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t characters_in(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += starts_character(text[i]);
    return count;
}

static size_t width_of(const struct text_table *table, const char *text, size_t size)
{
    return (table->fit ? table->fit->measure : characters_in)(text, size);
}

static bool keep_long_cell(struct text_table *table, const char *text)
{
    return long_cells_add(&table->long_cells, table->cell_count / column_count(table),
                          table->cell_count % column_count(table), text);
}

void text_table_cell(struct text_table *table, const char *text)
{
    char safe[CELL_BYTES];
    text_for_terminal(safe, sizeof safe, text ? text : "");

    size_t size = strlen(safe);
    size_t max = table->fit ? CLAMP(table->fit->cell_columns, 4, CELL_CHARACTERS) : CELL_CHARACTERS;
    if (width_of(table, safe, size) > max && !table->fit && keep_long_cell(table, text)) {
        size = (size_t)snprintf(safe, sizeof safe, "...");
    } else if (width_of(table, safe, size) > max) {
        while (width_of(table, safe, size) > max - 3 || size + sizeof "..." > sizeof safe ||
               !starts_character(safe[size]))
            size--;
        memcpy(safe + size, "...", sizeof "...");
        size += 3;
    }

    size_t column = table->cell_count % column_count(table);
    table->widths[column] = MAX(table->widths[column], width_of(table, safe, size));
    table->used[column] |= size > 0 && table->cell_count >= column_count(table);
    table->cell_count++;
    buffer_append(&table->cells, safe, size + 1);
}

void text_table_cellf(struct text_table *table, const char *format, ...)
{
    char text[TEXT_BYTES];
    FORMAT_INTO(text, format);
    text_table_cell(table, text);
}

void text_table_headings(struct text_table *table, const char *const *headings)
{
    for (size_t column = 0; column < column_count(table); column++)
        text_table_cell(table, headings[column]);
}

bool text_table_wants_row(struct text_table *table, size_t top)
{
    bool wanted = top == 0 || table->cell_count / column_count(table) <= top;
    table->hidden_rows += !wanted;
    return wanted;
}

static const char *print_row(const struct text_table *table, const char *cell, FILE *out)
{
    int spaces = 0;
    for (size_t column = 0; column < column_count(table); column++, cell += strlen(cell) + 1) {
        if (!table->used[column])
            continue;

        int padding = (int)(table->widths[column] - width_of(table, cell, strlen(cell)));
        bool right = table->alignments[column] == 'r';
        spaces += 2 + (right ? padding : 0);
        if (*cell) {
            fprintf(out, "%*s%s", spaces, "", cell);
            spaces = 0;
        }
        spaces += right ? 0 : padding;
    }
    fputc('\n', out);
    return cell;
}

static void drop_what_overflows(struct text_table *table)
{
    size_t width = 0;
    for (size_t column = 0; column < column_count(table); column++) {
        width += table->used[column] ? 2 + table->widths[column] : 0;
        table->used[column] &= column == 0 || width <= table->fit->line_columns;
    }
}

static void fill_in_long_cells(struct text_table *table)
{
    struct buffer cells = {0};
    const char *cell = (const char *)table->cells.bytes;
    size_t filled = 0;
    long_cells_shorten(&table->long_cells);

    for (size_t i = 0; i < table->cell_count; i++, cell += strlen(cell) + 1) {
        const struct long_cell *next = vector_get(&table->long_cells, struct long_cell, filled);
        size_t column = i % column_count(table);
        bool is_long = next && next->row == i / column_count(table) && next->column == column;
        const char *text = is_long ? next->shown : cell;
        filled += is_long;
        table->widths[column] = MAX(table->widths[column], width_of(table, text, strlen(text)));
        buffer_append(&cells, text, strlen(text) + 1);
    }
    buffer_free(&table->cells);
    table->cells = cells;
}

size_t text_table_print(struct text_table *table, FILE *out)
{
    if (table->long_cells.count && !table->cells.failed)
        fill_in_long_cells(table);
    long_cells_free(&table->long_cells);

    size_t rows = table->cells.failed ? 0 : table->cell_count / column_count(table);
    size_t lines = rows > 1 ? 2 + rows + (table->hidden_rows > 0) : 0;

    if (table->fit)
        drop_what_overflows(table);
    if (lines) {
        fprintf(out, "\n%s\n", table->title);
        const char *cell = (const char *)table->cells.bytes;
        for (size_t row = 0; row < rows; row++)
            cell = print_row(table, cell, out);
        if (table->hidden_rows)
            fprintf(out, "  and %zu more\n", table->hidden_rows);
    }

    buffer_free(&table->cells);
    return lines;
}

void text_paragraph(FILE *out, int indent, const char *text)
{
    char safe[TEXT_BYTES];
    text_for_terminal(safe, sizeof safe, text);

    size_t used = 0;
    for (const char *word = safe; *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " ");
        size_t width = characters_in(word, size);
        if (used && used + 1 + width > LINE_CHARACTERS) {
            fputc('\n', out);
            used = 0;
        }

        int before = used ? 1 : indent;
        fprintf(out, "%*s%.*s", before, "", (int)size, word);
        used += (size_t)before + width;
        word += size;
    }
    fputc('\n', out);
}
