/* Writes the text report's tables of operators, ranges, small kernels and peak memory. */
#include <inttypes.h>

#include "base/io/short_name.h"
#include "report/sections.h"

enum { SHORT_TABLE_ROWS = 8, SEQUENCE_ROWS = 5 };

static size_t fewer(size_t top, size_t rows)
{
    return top ? MIN(top, rows) : 0;
}

static void time_cell(struct text_table *table, int64_t ns)
{
    text_table_cell(table, ns ? text_of_ns((double)ns).text : NULL);
}

static void operator_cells(struct text_table *table, const struct operator_time *time)
{
    double flops = report_per_second(time->flops, time->flops_ns);
    double bytes = report_per_second(time->bytes, time->bytes_ns);
    text_table_cell(table, text_of_count(time->count).text);
    time_cell(table, time->self_gpu_ns);
    time_cell(table, time->gpu_ns);
    report_cell_if(table, flops > 0, "%s/s", text_of_flops(flops).text);
    report_cell_if(table, bytes > 0, "%s/s", text_of_bytes(bytes).text);
}

#define OPERATOR_HEADINGS "count", "self", "total", "arithmetic", "bandwidth"

/* Scalars have no shape, so those at the end of the list are left out. */
static void shape_cell(struct text_table *table, const char *dims)
{
    size_t size = strlen(dims);
    bool is_whole = size > 2 && dims[0] == '[' && dims[size - 1] == ']';
    for (size -= is_whole; is_whole && size > 4 && !strncmp(dims + size - 4, ", []", 4);)
        size -= 4;
    text_table_cellf(table, "%.*s", (int)(size - is_whole), dims + is_whole);
}

/* Returns the type of the first input, without its quotes or namespace. */
static struct phrase first_type(const char *types)
{
    const char *start = types ? strchr(types, '"') : NULL;
    start = start ? start + 1 : "";
    start += strncmp(start, "c10::", strlen("c10::")) ? 0 : strlen("c10::");
    return phrase_of("%.*s", (int)strcspn(start, "\""), start);
}

static int by_total(const void *left, const void *right)
{
    const struct operator_total *a = left;
    const struct operator_total *b = right;
    if (a->time.gpu_ns != b->time.gpu_ns)
        return COMPARE(b->time.gpu_ns, a->time.gpu_ns);
    return a->name != b->name ? text_compare(a->name, b->name) : text_compare(a->dims, b->dims);
}

static int by_self_time(const void *left, const void *right)
{
    int64_t a = ((const struct operator_total *)left)->time.self_gpu_ns;
    int64_t b = ((const struct operator_total *)right)->time.self_gpu_ns;
    return a != b ? COMPARE(b, a) : by_total(left, right);
}

static bool is_operator(const struct operator_total *row)
{
    return row->is_operator && row->time.self_gpu_ns;
}

/* PyTorch's steps each have a name, and a table of their own. */
static bool is_range(const struct operator_total *row)
{
    return !row->is_operator && strncmp(row->name, "ProfilerStep#", strlen("ProfilerStep#")) != 0;
}

static bool has_flops(const struct operator_total *row)
{
    return row->time.flops_ns;
}

static bool is_other_shape(const struct operator_total *row)
{
    return is_operator(row) && !has_flops(row);
}

struct selection_of_rows {
    const char *title;
    const struct vector *rows;
    bool (*is_shown)(const struct operator_total *row);
    int (*compare)(const void *left, const void *right);
    size_t top;
};

static void write_operators(struct selection_of_rows selection, FILE *out)
{
    struct vector shown = {0};
    vector_each (selection.rows, const struct operator_total, row)
        if (selection.is_shown(row))
            vector_append(&shown, row);
    vector_sort(&shown, struct operator_total, selection.compare);

    struct text_table table = {.title = selection.title, .alignments = "lllrrrrr"};
    text_table_headings(&table, (const char *const[]){"name", "inputs", "type", OPERATOR_HEADINGS});
    report_each_row (&table, selection.top, &shown, const struct operator_total, row) {
        text_table_cell(&table, row->name);
        shape_cell(&table, text_or_empty(row->dims));
        text_table_cell(&table, first_type(row->types).text);
        operator_cells(&table, &row->time);
    }
    text_table_print(&table, out);
    vector_free(&shown);
}

/* Names each kernel by its operator if that is known, and says "x3" for three in a row. */
static struct phrase describe_sequence(const struct profile *profile,
                                       const struct small_kernels *row)
{
    struct phrase text = {""};
    size_t named = MIN(row->length, SEQUENCE_NAMES);
    for (size_t i = 0, next; i < named; i = next) {
        const profile_name *names = row->operators[i] ? row->operators : row->kernels;
        for (next = i + 1; next < named && names[next] == names[i];)
            next++;

        char name[48];
        name_strip(name, sizeof name, profile_text(profile, names[i]));
        text = phrase_of("%s%s%.*s%s", text.text, i ? ", " : "", (int)MAX(strcspn(name, "<("), 1),
                         name, phrase_if(next > i + 1, " x%zu", next - i).text);
    }
    return phrase_of("%s%s", text.text, named < row->length ? ", ..." : "");
}

/* Ranks mostly run the same kernels, so only the rank that loses the most to them is shown. */
static void write_small_kernels(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    const struct rank_row *worst = NULL;
    int64_t worst_ns = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        int64_t ns = 0;
        vector_each (&rank->profile.tables[PROFILE_SMALL_KERNELS], const struct small_kernels, row)
            ns = sum_ns(ns, small_kernels_ns(row));
        worst = ns > worst_ns ? rank : worst;
        worst_ns = MAX(ns, worst_ns);
    }
    if (!worst)
        return;

    fprintf(out, "\nRepeated small kernels%s\n",
            phrase_if(snapshot->ranks.count > 1, ", on rank %" PRId64, worst->process.rank).text);
    const struct vector *rows = &worst->profile.tables[PROFILE_SMALL_KERNELS];
    for (size_t i = 0; i < (top ? MIN(top, rows->count) : rows->count); i++) {
        const struct small_kernels *row = vector_at(rows, struct small_kernels, i);
        report_paragraph(
            out, 2,
            "%s times %s kernel%s, for %s and %s of gaps (%s):", text_of_count(row->repeats).text,
            text_of_count(row->length).text, plural(row->length),
            text_of_ns((double)row->gpu_ns).text, text_of_ns((double)row->gaps_ns).text,
            row->is_in_graph ? "in a graph, so fuse them" : "fuse them, or use a graph");
        text_paragraph(out, 4, describe_sequence(&worst->profile, row).text);
    }
}

static void write_memory(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "Peak memory", .alignments = "rrrrrrl"};
    text_table_headings(&table, (const char *const[]){"rank", "GPU", "allocated", "reserved",
                                                      "after", "step", "in"});

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        report_each_row (&table, top, &rank->profile.tables[PROFILE_MEMORY_PEAKS],
                         const struct memory_peak, row) {
            report_rank_cell(&table, snapshot, rank->process.rank);
            text_table_cellf(&table, "%" PRIu32, row->ordinal);
            text_table_cell(&table, text_of_bytes((double)row->allocated_bytes).text);
            report_cell_if(&table, row->reserved_bytes, "%s",
                           text_of_bytes((double)row->reserved_bytes).text);
            time_cell(&table, row->time_ns - rank->profile.figures.first_ns);
            report_cell_if(&table, row->step >= 0, "%" PRId64, row->step);
            text_table_cell(&table, profile_text(&rank->profile, row->operator_name));
        }
    }
    text_table_print(&table, out);
}

void report_operators_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    const struct vector *shapes = &snapshot->operator_shapes;
    size_t few = fewer(top, SHORT_TABLE_ROWS);
    const struct selection_of_rows selections[] = {
        {"GPU time by operator", &snapshot->operators, is_operator, by_self_time, top},
        {"Matrix products, convolutions and attention", shapes, has_flops, by_total, few},
        {"Other operators by shape", shapes, is_other_shape, by_self_time, few},
        {"GPU time by range or annotation", &snapshot->operators, is_range, by_total, top},
    };

    for (size_t i = 0; i < COUNT_OF(selections); i++)
        write_operators(selections[i], out);
    write_small_kernels(snapshot, fewer(top, SEQUENCE_ROWS), out);
    write_memory(snapshot, top, out);
}
