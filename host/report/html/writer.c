/* Writes the HTML report: the page that the build made from page/, with the trace's data in it. */
#include "report/html/writer.h"

#include <string.h>

#include "report/report.h"

/* Defined by cmake/EmbedPage.cmake. */
extern const unsigned char html_page[];

static const char DATA_MARK[] = "@data@";

enum { MAX_TABLE_ROWS = 4000 };

#define SNAPSHOT_ROWS(key, member) {key, offsetof(gt_snapshot, member)}

/* The tables that grow with a job's size. */
static const struct {
    const char *key;
    size_t offset;
} long_tables[] = {
    SNAPSHOT_ROWS("spans", tables[GT_BY_SITE]),
    SNAPSHOT_ROWS("spans_by_value", tables[GT_BY_VALUE]),
    SNAPSHOT_ROWS("spans_by_lane", tables[GT_BY_LANE]),
    SNAPSHOT_ROWS("spans_by_sm", tables[GT_BY_SM]),
    SNAPSHOT_ROWS("kernels", kernels),
    SNAPSHOT_ROWS("operators", operators),
    SNAPSHOT_ROWS("what_if", what_ifs),
    SNAPSHOT_ROWS("roles", roles),
    SNAPSHOT_ROWS("waits", waits),
    SNAPSHOT_ROWS("open_spans", open),
    SNAPSHOT_ROWS("slowest", slowest),
    SNAPSHOT_ROWS("counters", counters),
    SNAPSHOT_ROWS("collectives_by_rank", collectives_by_rank),
    SNAPSHOT_ROWS("pairs", pairs),
    SNAPSHOT_ROWS("channels", channels),
    SNAPSHOT_ROWS("stalls", stalls),
};

static struct html_writer *writer_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct html_writer, sink);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct html_writer *writer = writer_of(sink);
    sink_events(&writer->spool.sink, batch);
    html_histograms_add(&writer->histograms, batch);
    if (!writer->links.is_full)
        sink_events(&writer->links.excerpts.sink, batch);
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    sink_add_count(&writer_of(sink)->links.excerpts.sink, counter, amount);
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    sink_open_spans(&writer_of(sink)->spool.sink, process, spans);
}

static void take_digest(struct sink *sink, const struct digest *digest)
{
    html_histograms_add_digest(&writer_of(sink)->histograms, digest);
}

struct sink *html_writer_start(struct html_writer *writer, const struct catalog *catalog)
{
    *writer = (struct html_writer){
        .sink = {.events = take_events,
                 .count = take_count,
                 .open_spans = take_open_spans,
                 .digest = take_digest},
        .histograms.catalog = catalog,
    };
    spool_init(&writer->spool, catalog);
    html_links_init(&writer->links, catalog);
    return &writer->sink;
}

void html_writer_end_file(struct html_writer *writer, size_t files)
{
    html_links_find(&writer->links, files);
}

/* Only a '<' can end a script element, or change how it is parsed. In JSON it can only be in a
 * string, where an escape means the same. */
static ssize_t write_escaped(void *out, const char *bytes, size_t size)
{
    const char *end = bytes + size;
    for (const char *sign; (sign = memchr(bytes, '<', (size_t)(end - bytes))); bytes = sign + 1) {
        fwrite(bytes, 1, (size_t)(sign - bytes), out);
        fputs("\\u003c", out);
    }
    fwrite(bytes, 1, (size_t)(end - bytes), out);
    return (ssize_t)size;
}

/* Each rank keeps its first rows, so that the same steps are there for all. */
static void shorten_rank_table(struct json_writer *json, struct vector *ranks, const char *key,
                               enum profile_table table)
{
    uint64_t whole = 0;
    vector_each (ranks, const struct rank_row, rank)
        whole += rank->profile.tables[table].count;
    if (whole <= MAX_TABLE_ROWS)
        return;

    json_uint(json, key, whole);
    vector_each (ranks, struct rank_row, rank) {
        size_t *count = &rank->profile.tables[table].count;
        *count = MIN(*count, MAX(MAX_TABLE_ROWS / ranks->count, 1));
    }
}

/* Cuts the long tables of `shortened`, a shallow copy of the snapshot that gets its own ranks. It
 * writes each cut table's true length, under the name that page/tables.js gives the table. */
static bool shorten_tables(struct json_writer *json, gt_snapshot *shortened)
{
    struct vector ranks = shortened->ranks;
    shortened->ranks = (struct vector){0};
    vector_each (&ranks, const struct rank_row, rank)
        snapshot_add(shortened, &shortened->ranks, *rank);

    json_open(json, "whole_rows", '{');
    shorten_rank_table(json, &shortened->ranks, "ranks: steps", PROFILE_STEPS);
    shorten_rank_table(json, &shortened->ranks, "ranks: streams", PROFILE_STREAMS);
    shorten_rank_table(json, &shortened->ranks, "ranks: idle gaps", PROFILE_GAPS);
    shorten_rank_table(json, &shortened->ranks, "ranks: idle by host span", PROFILE_IDLE_SPANS);
    shorten_rank_table(json, &shortened->ranks, "ranks: small kernels", PROFILE_SMALL_KERNELS);
    shorten_rank_table(json, &shortened->ranks, "launches", PROFILE_LAUNCHES);
    for (size_t i = 0; i < COUNT_OF(long_tables); i++) {
        struct vector *rows = (struct vector *)((char *)shortened + long_tables[i].offset);
        if (rows->count > MAX_TABLE_ROWS)
            json_uint(json, long_tables[i].key, rows->count);
        rows->count = MIN(rows->count, MAX_TABLE_ROWS);
    }
    json_close(json, '}');
    return !shortened->failed;
}

/* Writes an array of two objects: the data that only the page needs, and the JSON report. */
static gt_status write_data(struct html_writer *writer, const gt_snapshot *snapshot, FILE *out)
{
    struct json_writer json = {.out = out};
    gt_snapshot shortened = *snapshot;

    fputc('[', out);
    json_open(&json, NULL, '{');
    json_string(&json, "version", gt_version());
    gt_status status = shorten_tables(&json, &shortened) ? GT_OK : FAIL_NO_MEMORY();
    if (status == GT_OK)
        status = html_timeline_write(&json, &writer->spool, &writer->links, snapshot);
    if (status == GT_OK)
        status = html_limits_write(&json, snapshot);
    if (status == GT_OK)
        status = html_histograms_write(&json, &writer->histograms);
    if (status == GT_OK)
        status = html_heat_write(&json, snapshot);
    json_close(&json, '}');

    fputc(',', out);
    if (status == GT_OK)
        status = gt_snapshot_write_json(&shortened, out);
    fputc(']', out);
    vector_free(&shortened.ranks);
    return status;
}

gt_status html_writer_finish(struct html_writer *writer, const gt_snapshot *snapshot, FILE *out)
{
    FILE *escaped = fopencookie(out, "w", (cookie_io_functions_t){.write = write_escaped});
    if (!escaped)
        return FAIL_NO_MEMORY();

    const char *page = (const char *)html_page;
    const char *mark = strstr(page, DATA_MARK);
    fwrite(page, 1, (size_t)(mark - page), out);

    html_links_find(&writer->links, 1);
    spool_close(&writer->spool);
    gt_status status = write_data(writer, snapshot, escaped);
    fclose(escaped);
    if (status != GT_OK)
        return status;

    fputs(mark + strlen(DATA_MARK), out);
    return report_finish(out);
}

void html_writer_free(struct html_writer *writer)
{
    spool_free(&writer->spool);
    html_links_free(&writer->links);
    html_histograms_free(&writer->histograms);
}
