/* The parts of `gputap top`: sections make lines of text from a watch, a page arranges them, and
 * the screen or a plain stream shows it. */
#ifndef CLI_TOP_TOP_H
#define CLI_TOP_TOP_H

#include "base/io/text_table.h"
#include "job/watch.h"

enum top_sort { SORT_TOTAL, SORT_RATE, SORT_MEAN, SORT_P99, SORT_COUNT, SORT_NAME, TOP_SORTS };
enum top_period { PERIOD_BY_STATE, PERIOD_RECENT, PERIOD_WHOLE };

enum { TOP_SECTIONS = 8, TOP_FILTER_BYTES = 128 };

extern const char *const top_sort_words[TOP_SORTS];

/* What the user has chosen. */
struct top_view {
    int section; /* from 1; 0 for the overview */
    enum top_sort sort;
    enum top_period period;
    bool shows_whole; /* whether the last page covered the whole run */
    char filter[TOP_FILTER_BYTES];
    size_t scroll;
    bool paused;
    size_t columns;
    size_t rows; /* SIZE_MAX in plain text */
};

enum top_style { STYLE_PLAIN, STYLE_TITLE, STYLE_HEADING, STYLE_WARNING, STYLE_CRITICAL };

/* One line of the page. Its text is safe for a terminal. */
struct top_line {
    enum top_style style;
    char *text;
};

/* The inputs of a section, and the lines that it has made. */
struct top_frame {
    const struct watch *watch;
    const struct top_view *view;
    bool any_running;
    bool whole; /* figures are of the whole run */
    struct text_fit fit;
    struct vector lines; /* struct top_line */
};

/* These measure text in a terminal's columns, and add lines to a frame. */
size_t top_columns_of(const char *text, size_t size);
size_t top_bytes_in(const char *text, size_t columns);
void top_add(struct top_frame *frame, enum top_style style, const char *format, ...) PRINTF_LIKE(3);
void top_add_wrapped(struct top_frame *frame, enum top_style style, const char *format, ...)
    PRINTF_LIKE(3);
void top_add_table(struct top_frame *frame, struct text_table *table);
void top_free_lines(struct vector *lines);

/* Returns whether the text contains the user's filter, ignoring case. */
bool top_matches(const struct top_frame *frame, const char *format, ...) PRINTF_LIKE(2);

/* Returns whether a file's rates are shown. A stopped rank's are not, while other ranks run. */
bool top_is_current(const struct top_frame *frame, const struct watched *file);

/* These draw a bar for a share from 0 to 1, and bars for RECENT_SECONDS values. NaN is a space. */
const char *top_bar(double share);
void top_cell_sparkline(struct text_table *table, const double *values);

/* A negative share gives an empty cell. */
void top_cell_share(struct text_table *table, double share);
struct short_text top_text_of_rate(double per_second);
struct short_text top_text_of_age(double ns);

/* The sections. Each adds a title and what follows it, or nothing. */
void top_alerts(struct top_frame *frame);
void top_spans(struct top_frame *frame);
void top_collectives(struct top_frame *frame);
void top_lanes(struct top_frame *frame);
void top_open(struct top_frame *frame);
void top_ranks(struct top_frame *frame);
void top_active(struct top_frame *frame);
void top_log(struct top_frame *frame);

/* Returns the struct top_line that fill view->rows, and keeps view->scroll within the section. */
struct vector top_page(const struct watch *watch, struct top_view *view);
const char *top_section_name(int section);

/* Runs the full screen until the user quits. Returns false at once if the terminal is unusable. */
bool top_screen(struct watch *watch, struct top_view view, int64_t interval_ns);

#endif
