/* Keeping samples, and printing them. */
#include "results.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "base/io/text_table.h"
#include "base/json/writer.h"
#include "base/vector.h"
#include "bench.h"

struct figure {
    const char *group;
    const char *unit;
    char name[96];
    struct vector samples; /* double, in order */
};

static struct vector figures;

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static struct figure *figure_like(const struct figure *wanted)
{
    vector_each (&figures, struct figure, figure)
        if (strcmp(figure->group, wanted->group) == 0 && strcmp(figure->name, wanted->name) == 0)
            return figure;

    struct figure *figure = vector_push(&figures, struct figure);
    require(figure, "out of memory");
    *figure = *wanted;
    return figure;
}

void results_add(const char *group, const char *unit, double value, const char *name, ...)
{
    struct figure wanted = {.group = group, .unit = unit};
    va_list arguments;
    va_start(arguments, name);
    vsnprintf(wanted.name, sizeof wanted.name, name, arguments);
    va_end(arguments);

    struct vector *samples = &figure_like(&wanted)->samples;
    double *sample = vector_push(samples, double);
    require(sample, "out of memory");
    *sample = value;
    vector_sort(samples, double, compare_doubles);
}

static double least(const struct figure *figure)
{
    return *vector_at(&figure->samples, double, 0);
}

static double greatest(const struct figure *figure)
{
    return *vector_at(&figure->samples, double, figure->samples.count - 1);
}

static double median(const struct figure *figure)
{
    const double *samples = figure->samples.items;
    return (samples[(figure->samples.count - 1) / 2] + samples[figure->samples.count / 2]) / 2;
}

static void write_group(const char *group, FILE *out)
{
    struct text_table table = {.title = group, .alignments = "lrrrl"};
    text_table_headings(&table, (const char *const[]){"", "median", "least", "most", "unit", NULL});

    vector_each (&figures, const struct figure, figure) {
        if (strcmp(figure->group, group) == 0) {
            text_table_cell(&table, figure->name);
            text_table_cellf(&table, "%.2f", median(figure));
            text_table_cellf(&table, "%.2f", least(figure));
            text_table_cellf(&table, "%.2f", greatest(figure));
            text_table_cell(&table, figure->unit);
        }
    }
    text_table_print(&table, out);
}

static void write_new_tables(FILE *out)
{
    static size_t written;
    for (const char *group = ""; written < figures.count; written++) {
        const struct figure *figure = vector_at(&figures, struct figure, written);
        if (strcmp(figure->group, group) != 0)
            write_group(figure->group, out);
        group = figure->group;
    }
}

static void write_json(const struct results_output *output, FILE *out)
{
    struct json_writer json = {.out = out};
    json_open(&json, NULL, '{');
    json_int(&json, "schema", 1);
    json_string(&json, "version", gt_version());
    json_string(&json, "device", output->device);
    json_string(&json, "backend", output->backend);
    json_bool(&json, "smoke", output->smoke);

    json_open(&json, "figures", '[');
    vector_each (&figures, const struct figure, figure) {
        json_open(&json, NULL, '{');
        json_string(&json, "group", figure->group);
        json_string(&json, "name", figure->name);
        json_string(&json, "unit", figure->unit);
        json_double(&json, "median", median(figure));
        json_double(&json, "min", least(figure));
        json_double(&json, "max", greatest(figure));
        json_uint(&json, "samples", figure->samples.count);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

void results_publish(const struct results_output *output)
{
    write_new_tables(stdout);
    fflush(stdout);
    if (!output->json_path)
        return;

    FILE *json = fopen(output->json_path, "w");
    if (json)
        write_json(output, json);
    if (!json || fclose(json) != 0) {
        log_warning("cannot write %s: %s", output->json_path, strerror(errno));
        exit(EXIT_USAGE);
    }
}
