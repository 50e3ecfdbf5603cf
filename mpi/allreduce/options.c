/* Reads and checks the command line of gputap-allreduce. */
#include "options.h"

#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct row {
    const char *name;
    size_t offset;
    int min, max, initial;
    const char *help;
} rows[] = {
    {"--rounds", offsetof(struct options, rounds), 1, INT_MAX, 100, "How many all-reduces."},
    {"--channels", offsetof(struct options, channels), 1, MAX_CHANNELS, 4, "Threads in each rank."},
    {"--slow-rank", offsetof(struct options, slow_rank), 0, MAX_RANKS - 1, NOT_GIVEN,
     "This rank comes late to each all-reduce."},
    {"--slow-channel", offsetof(struct options, slow_channel), 0, MAX_CHANNELS - 1, NOT_GIVEN,
     "This channel stalls in each all-reduce, on every rank."},
    {"--delay-ms", offsetof(struct options, delay_ms), 0, 10000, 20, "By how much."},
};

static const struct row *const rows_end = rows + sizeof rows / sizeof *rows;

static int *field(struct options *options, const struct row *row)
{
    return (int *)((char *)options + row->offset);
}

static enum outcome help(bool prints)
{
    if (!prints)
        return OPTIONS_HELP;

    printf("usage: mpirun -n RANKS gputap-allreduce [OPTION NUMBER]...\n\n"
           "A traced ring all-reduce among %d to %d processes on one machine.\n\n",
           MIN_RANKS, MAX_RANKS);
    for (const struct row *row = rows; row < rows_end; row++) {
        printf("  %-16s%s", row->name, row->help);
        if (row->initial != NOT_GIVEN)
            printf(" By default %d.", row->initial);
        putchar('\n');
    }
    return OPTIONS_HELP;
}

__attribute__((format(printf, 2, 3))) static enum outcome refuse(bool prints, const char *format,
                                                                 ...)
{
    char reason[256];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);

    if (prints)
        fprintf(stderr, "gputap-allreduce: %s\n", reason);
    return OPTIONS_BAD;
}

static bool take(struct options *options, const struct row *row, const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    *field(options, row) = (int)value;
    return end != text && !*end && value >= row->min && value <= row->max;
}

enum outcome options_parse(struct options *options, char **arguments, int ranks, bool prints)
{
    *options = (struct options){0};
    for (const struct row *row = rows; row < rows_end; row++)
        *field(options, row) = row->initial;

    for (; *arguments; arguments += 2) {
        if (strcmp(*arguments, "--help") == 0)
            return help(prints);

        const struct row *row = rows;
        while (row < rows_end && strcmp(row->name, *arguments) != 0)
            row++;
        if (row == rows_end)
            return refuse(prints, "there is no option %s: see --help", *arguments);
        if (!arguments[1] || !take(options, row, arguments[1]))
            return refuse(prints, "%s takes a number from %d to %d", row->name, row->min, row->max);
    }

    if (ranks < MIN_RANKS || ranks > MAX_RANKS)
        return refuse(prints, "start %d to %d ranks with mpirun", MIN_RANKS, MAX_RANKS);
    if (options->slow_rank >= ranks)
        return refuse(prints, "there is no rank %d", options->slow_rank);
    if (options->slow_channel >= options->channels)
        return refuse(prints, "there is no channel %d", options->slow_channel);
    return OPTIONS_RUN;
}
