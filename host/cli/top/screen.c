/* Draws the full screen of `gputap top` and handles its keys, through ncurses. */
#include "cli/top/top.h"

#ifndef GPUTAP_HAS_CURSES

bool top_screen(struct watch *watch, struct top_view view, int64_t interval_ns)
{
    (void)watch;
    (void)view;
    (void)interval_ns;
    log_warning("this gputap was built without ncurses, so top prints plain text");
    return false;
}

#else

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum { ESCAPE = 27, DELETE = 127, FOOT_ROWS = 1 };

/* Keys are answered at least this often while a long trace is being read. */
static const int64_t READING_NS = 200 * NS_PER_MS;

struct screen {
    struct top_view view;
    bool typing;
    bool quit;
};

static void put_line(int row, attr_t attributes, const char *text)
{
    attrset(attributes);
    mvhline(row, 0, ' ' | (attributes & A_REVERSE), COLS);
    mvaddnstr(row, 0, text, (int)top_bytes_in(text, (size_t)COLS));
}

static void draw_foot(const struct screen *screen)
{
    const struct top_view *view = &screen->view;
    char filter[4 * TOP_FILTER_BYTES];
    char text[8 * TOP_FILTER_BYTES];
    text_for_terminal(filter, sizeof filter, view->filter);

    if (screen->typing)
        snprintf(text, sizeof text, "Filter: %s_   (Enter keeps it, Esc clears it)", filter);
    else
        snprintf(text, sizeof text, "%s%s%s%sq quit  Tab,0-%d %s  s sort  / filter  w %s  p %s",
                 view->paused ? "PAUSED  " : "", *filter ? "Filter: " : "", filter,
                 *filter ? "  " : "", TOP_SECTIONS, top_section_name(view->section),
                 view->shows_whole ? "last seconds" : "whole run",
                 view->paused ? "go on" : "pause");
    put_line(LINES - 1, A_REVERSE, text);
}

static void draw(const struct watch *watch, struct screen *screen)
{
    const attr_t styles[] = {
        [STYLE_PLAIN] = A_NORMAL,
        [STYLE_TITLE] = A_BOLD,
        [STYLE_HEADING] = A_DIM,
        [STYLE_WARNING] = COLOR_PAIR(STYLE_WARNING),
        [STYLE_CRITICAL] = COLOR_PAIR(STYLE_CRITICAL) | A_BOLD,
    };

    screen->view.columns = (size_t)MAX(COLS, 1);
    screen->view.rows = (size_t)MAX(LINES - FOOT_ROWS, 0);
    struct vector lines = top_page(watch, &screen->view);

    erase();
    for (size_t row = 0; row < MIN(lines.count, screen->view.rows); row++) {
        const struct top_line *line = vector_at(&lines, struct top_line, row);
        put_line((int)row, styles[line->style], line->text);
    }
    draw_foot(screen);
    refresh();
    top_free_lines(&lines);
}

static void type(struct screen *screen, int key)
{
    char *filter = screen->view.filter;
    size_t size = strlen(filter);
    screen->typing = key != '\n' && key != '\r' && key != KEY_ENTER && key != ESCAPE;

    if (key == ESCAPE) {
        size = 0;
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        size -= size > 0;
        while (size > 0 && (filter[size] & 0xc0) == 0x80)
            size--;
    } else if (key >= ' ' && key <= UINT8_MAX && size + 1 < TOP_FILTER_BYTES) {
        filter[size++] = (char)key;
    }
    filter[size] = '\0';
}

static void scroll_by(struct top_view *view, int key)
{
    size_t step = key == KEY_UP || key == KEY_DOWN ? 1 : MAX(view->rows, 6) - 5;
    if (key == KEY_UP || key == KEY_PPAGE)
        view->scroll -= MIN(view->scroll, step);
    else if (key == KEY_DOWN || key == KEY_NPAGE)
        view->scroll += step;
    else if (key == KEY_HOME || key == KEY_END)
        view->scroll = key == KEY_END ? INT32_MAX : 0;
}

static void press(struct screen *screen, int key)
{
    struct top_view *view = &screen->view;
    int section = view->section;

    if (key == 'q')
        screen->quit = true;
    else if (key >= '0' && key <= '0' + TOP_SECTIONS)
        view->section = key - '0';
    else if (key == '\t' || key == KEY_RIGHT)
        view->section = (section + 1) % (TOP_SECTIONS + 1);
    else if (key == KEY_BTAB || key == KEY_LEFT)
        view->section = (section + TOP_SECTIONS) % (TOP_SECTIONS + 1);
    else if (key == 's')
        view->sort = (view->sort + 1) % TOP_SORTS;
    else if (key == 'w')
        view->period = view->shows_whole ? PERIOD_RECENT : PERIOD_WHOLE;
    else if (key == 'p' || key == ' ')
        view->paused = !view->paused;
    else if (key == '/')
        screen->typing = true;
    else if (key == ESCAPE)
        *view->filter = '\0';
    else
        scroll_by(view, key);

    if (view->section != section)
        view->scroll = 0;
}

/* Once a terminal has gone, getch fails at once every time, so the loop must check for that. */
static bool has_hung_up(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

static void take_keys(struct screen *screen, int64_t until_ns)
{
    timeout((int)CLAMP((until_ns - clock_now_ns()) / NS_PER_MS + 1, 0, INT32_MAX));
    for (int key; !screen->quit && (key = getch()) != ERR; timeout(0))
        (screen->typing ? type : press)(screen, key);
    screen->quit |= has_hung_up();
}

static SCREEN *open_terminal(void)
{
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal) {
        log_warning("TERM names no terminal that is known here, so top prints plain text");
        return NULL;
    }

    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(50);
    curs_set(0);
    const char *no_color = getenv("NO_COLOR");
    if (has_colors() && !(no_color && *no_color) && start_color() == OK) {
        short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
        init_pair(STYLE_WARNING, COLOR_YELLOW, background);
        init_pair(STYLE_CRITICAL, COLOR_RED, background);
    }
    return terminal;
}

bool top_screen(struct watch *watch, struct top_view view, int64_t interval_ns)
{
    SCREEN *terminal = open_terminal();
    if (!terminal)
        return false;

    struct screen screen = {.view = view};
    for (int64_t due_ns = 0; !screen.quit;) {
        int64_t now_ns = clock_now_ns();
        if (!screen.view.paused && now_ns >= due_ns) {
            watch_read(watch, now_ns + READING_NS);
            watch_analyse(watch, false);
            due_ns = watch->unread_bytes ? 0 : now_ns + interval_ns;
        }
        draw(watch, &screen);
        take_keys(&screen, screen.view.paused ? now_ns + 60 * NS_PER_S : due_ns);
    }

    endwin();
    delscreen(terminal);
    return true;
}

#endif
