/* Makes the lines, bars and figures of `gputap top`, measured in a terminal's columns. */
#include <langinfo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/phrase.h"
#include "cli/top/top.h"

enum { LINE_BYTES = 4096 };

/* Adds the width of the first character to `columns`, and returns its size in bytes. */
static size_t measure(const char *text, size_t size, size_t *columns)
{
    size_t length = MAX(utf8_length(text, size), 1);
    wchar_t character;
    bool known = length > 1 && mbrtowc(&character, text, length, &(mbstate_t){0}) == length;
    int width = known ? wcwidth(character) : 1;
    *columns += width < 0 ? 1 : (size_t)width;
    return length;
}

size_t top_columns_of(const char *text, size_t size)
{
    size_t columns = 0;
    for (size_t done = 0; done < size;)
        done += measure(text + done, size - done, &columns);
    return columns;
}

size_t top_bytes_in(const char *text, size_t columns)
{
    size_t size = strlen(text);
    size_t done = 0;
    for (size_t used = 0; done < size;) {
        size_t length = measure(text + done, size - done, &used);
        if (used > columns)
            break;
        done += length;
    }
    return done;
}

void top_add(struct top_frame *frame, enum top_style style, const char *format, ...)
{
    char text[LINE_BYTES];
    char safe[LINE_BYTES];
    FORMAT_INTO(text, format);
    text_for_terminal(safe, sizeof safe, text);

    size_t size = top_bytes_in(safe, frame->view->columns);
    while (size && safe[size - 1] == ' ')
        size--;

    char *copy = strndup(safe, size);
    struct top_line line = {style, copy};
    if (copy && !vector_append(&frame->lines, &line))
        free(copy);
}

void top_add_wrapped(struct top_frame *frame, enum top_style style, const char *format, ...)
{
    char text[LINE_BYTES];
    char safe[LINE_BYTES];
    FORMAT_INTO(text, format);
    text_for_terminal(safe, sizeof safe, text);

    int indent = 2;
    for (const char *rest = safe; *rest; rest += strspn(rest, " "), indent = 4) {
        size_t size = top_bytes_in(rest, MAX(frame->view->columns, 20) - (size_t)indent);
        const char *space = rest[size] ? memrchr(rest, ' ', size + 1) : NULL;
        size = space && space > rest ? (size_t)(space - rest) : size;
        top_add(frame, style, "%*s%.*s", indent, "", (int)size, rest);
        rest += size;
    }
}

void top_add_table(struct top_frame *frame, struct text_table *table)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        buffer_free(&table->cells);
        return;
    }
    text_table_print(table, out);
    fclose(out);

    char *rest = NULL;
    enum top_style style = STYLE_TITLE;
    for (char *line = text ? strtok_r(text, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        top_add(frame, style, "%s", line);
        style = style == STYLE_TITLE ? STYLE_HEADING : STYLE_PLAIN;
    }
    free(text);
}

void top_free_lines(struct vector *lines)
{
    vector_each (lines, struct top_line, line)
        free(line->text);
    vector_free(lines);
}

bool top_matches(const struct top_frame *frame, const char *format, ...)
{
    if (!*frame->view->filter)
        return true;

    char text[LINE_BYTES];
    FORMAT_INTO(text, format);
    return strcasestr(text, frame->view->filter) != NULL;
}

bool top_is_current(const struct top_frame *frame, const struct watched *file)
{
    return frame->whole || !frame->any_running || file->state == RANK_RUNNING;
}

const char *top_bar(double share)
{
    static const char *const blocks[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                         "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const letters[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    if (isnan(share))
        return " ";

    size_t level = (size_t)CLAMP(share * 8, 0, 7);
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? blocks[level] : letters[level];
}

/* The scale starts at zero, so that noise looks flat. The newest value is first in `values`, and
 * last on the screen. */
void top_cell_sparkline(struct text_table *table, const double *values)
{
    double max = 0;
    for (int i = 0; i < RECENT_SECONDS; i++)
        max = fmax(max, values[i]);

    char text[4 * RECENT_SECONDS] = "";
    char *end = text;
    for (int i = RECENT_SECONDS - 1; i >= 0 && max > 0; i--)
        end = stpcpy(end, top_bar(values[i] / max * 0.85));

    const struct text_fit *fit = table->fit;
    table->fit = &(struct text_fit){RECENT_SECONDS, fit->line_columns, fit->measure};
    text_table_cell(table, text);
    table->fit = fit;
}

void top_cell_share(struct text_table *table, double share)
{
    if (share < 0)
        text_table_cell(table, NULL);
    else
        text_table_cellf(table, "%.0f%%", 100 * share);
}

struct short_text top_text_of_rate(double per_second)
{
    static const char *const units[] = {"", "k", "M", "G"};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && per_second >= 999.5; unit++)
        per_second /= 1000;

    struct short_text result;
    int decimals = per_second > 0 ? (per_second < 99.95) + (per_second < 9.995) : 0;
    snprintf(result.text, sizeof result.text, "%.*f%s", decimals, per_second, units[unit]);
    return result;
}

struct short_text top_text_of_age(double ns)
{
    struct short_text result = text_of_ns(ns);
    long long minutes = (long long)fmin(ns / 6e10, 1e12);
    if (minutes >= 60)
        snprintf(result.text, sizeof result.text, "%lld h %02lld min", minutes / 60, minutes % 60);
    else if (minutes >= 2)
        snprintf(result.text, sizeof result.text, "%lld min", minutes);
    return result;
}
