/* Writes events as the entries of a Chrome JSON trace. A process is a pid, and a row is a tid. */
#include "export/timeline/rows.h"

#include <inttypes.h>
#include <string.h>

#include "export/timeline/arguments.h"
#include "export/timeline/catalog.h"

struct chrome_writer {
    struct row_visitor visitor;
    struct json_writer json;
    uint64_t deliveries;
    int64_t rows_per_track; /* sort indices set aside for each track, to keep its rows together */
};

static void write_detail(struct json_writer *json, const char *key, const struct detail *detail)
{
    double number;
    memcpy(&number, &detail->bits, sizeof number);
    if (detail->type == DETAIL_UINT)
        json_uint(json, key, detail->bits);
    else if (detail->type == DETAIL_INT)
        json_int(json, key, (int64_t)detail->bits);
    else if (detail->type == DETAIL_DOUBLE)
        json_double(json, key, number);
    else if (detail->type == DETAIL_BOOL)
        json_bool(json, key, detail->bits);
    else
        json_string_sized(json, key, detail->string.next, detail->string.left);
}

void chrome_write_details(struct json_writer *json, struct reader details)
{
    for (struct detail detail; details_next(&details, &detail);) {
        char key[DETAIL_KEY_BYTES + 1];
        snprintf(key, sizeof key, "%.*s", (int)detail.key.left, (const char *)detail.key.next);
        write_detail(json, key, &detail);
    }
}

static void open_entry(struct json_writer *json, const char *phase, const char *name,
                       uint32_t process, uint64_t row)
{
    json_open(json, NULL, '{');
    json_string(json, "ph", phase);
    json_string(json, "name", name);
    json_uint(json, "pid", process + 1);
    json_uint(json, "tid", row);
}

/* Writes the entries that name and order a row or, for row 0, the process. */
static void write_heading(struct json_writer *json, uint32_t process, uint64_t row,
                          const char *name, int64_t order)
{
    open_entry(json, "M", row ? "thread_name" : "process_name", process, row);
    json_open(json, "args", '{');
    json_string(json, "name", name);
    json_close(json, '}');
    json_close(json, '}');

    open_entry(json, "M", row ? "thread_sort_index" : "process_sort_index", process, row);
    json_open(json, "args", '{');
    json_int(json, "sort_index", order);
    json_close(json, '}');
    json_close(json, '}');
}

static void write_row_heading(struct chrome_writer *writer, const struct placed *placed)
{
    char name[TRACK_NAME_BYTES + 32];
    catalog_describe_track(placed->track, name, TRACK_NAME_BYTES);
    if (placed->row_index)
        snprintf(name + strlen(name), 32, " (overlap %" PRIu32 ")", placed->row_index);

    write_heading(&writer->json, placed->track->process, placed->row, name,
                  placed->position * writer->rows_per_track +
                      MIN(placed->row_index, writer->rows_per_track - 1));
}

/* In this format, counters and messages' flights belong to the process, so their rows go unused. */
static void open_event(struct json_writer *json, const char *phase, const struct placed *placed,
                       int64_t time_ns)
{
    const struct spool_key *key = placed->key;
    bool in_row = key->section == SECTION_SLICES;
    open_entry(json, phase, placed->site->name, placed->track->process,
               in_row ? placed->row : key->track + 1);
    json_string(json, "cat", export_category(placed->site));
    json_microseconds(json, "ts", time_ns);
    if (in_row && placed->row_index)
        json_uint(json, "track", key->track);
}

static void write_arguments(struct json_writer *json, const struct placed *placed)
{
    struct detail arguments[EXPORT_MAX_ARGUMENTS];
    size_t count = export_arguments(placed, arguments);

    /* A detail may have the same key as a field, so a reader needs to know where details start. */
    if (placed->details.left)
        json_uint(json, "own_args", count);

    json_open(json, "args", '{');
    for (size_t i = 0; i < count; i++)
        write_detail(json, (const char *)arguments[i].key.next, &arguments[i]);
    chrome_write_details(json, placed->details);
    json_close(json, '}');
}

/* Viewers attach an arrow's end to the slice around it, so this follows that slice's entry. */
static void write_flows(struct json_writer *json, const struct placed *placed)
{
    static const char *const names[] = {"launch", "operation", "message"};

    vector_each (placed->flows, const struct flow_end, end) {
        open_entry(json, end->starts ? "s" : "f", names[end->kind], placed->track->process,
                   placed->row);
        json_string(json, "cat", "flow");
        json_microseconds(json, "ts", placed->time_ns);
        json_uint(json, "id", end->flow);
        json_string(json, "bp", end->starts ? NULL : "e");
        json_close(json, '}');
    }
}

/* An open span is a begin with no end. Messages' flights overlap, so they are asynchronous. */
static const char *phase_of(const struct placed *placed)
{
    switch (placed->event->kind) {
    case EVENT_SPAN:
        return placed->key->duration_ns == SPOOL_OPEN ? "B" : "X";
    case EVENT_DELIVERY:
        return "b";
    case EVENT_COUNTER:
        return "C";
    default:
        return "i";
    }
}

static void write_event(struct row_visitor *visitor, const struct placed *placed)
{
    struct chrome_writer *writer = CONTAINER_OF(visitor, struct chrome_writer, visitor);
    struct json_writer *json = &writer->json;
    const struct event *event = placed->event;
    const char *phase = phase_of(placed);
    if (placed->starts_row && placed->key->section == SECTION_SLICES)
        write_row_heading(writer, placed);

    open_event(json, phase, placed, placed->time_ns);
    json_uint(json, "site", event->site);
    if (*phase == 'X' || *phase == 'b')
        json_microseconds(json, *phase == 'X' ? "dur" : "flight", placed->key->duration_ns);
    if (*phase == 'i')
        json_string(json, "s", "t");
    if (*phase == 'b' || *phase == 'C')
        json_uint(json, "id", *phase == 'b' ? ++writer->deliveries : placed->key->track + 1);

    if (*phase == 'C') {
        json_open(json, "args", '{');
        json_int(json, "value", (int64_t)event->value);
        json_close(json, '}');
    } else {
        write_arguments(json, placed);
    }
    json_close(json, '}');

    if (*phase == 'b') {
        open_event(json, "e", placed,
                   placed->time_ns + MIN(placed->key->duration_ns, INT64_MAX - placed->time_ns));
        json_uint(json, "id", writer->deliveries);
        json_close(json, '}');
    }
    write_flows(json, placed);
}

gt_status chrome_write(struct exporter *exporter, FILE *out)
{
    const struct catalog *catalog = exporter->spool.catalog;
    struct chrome_writer writer = {.visitor.event = write_event, .json.out = out};
    struct json_writer *json = &writer.json;

    /* Sort indices have 32 bits. */
    writer.rows_per_track = MIN(1000, INT32_MAX / ((int64_t)exporter->tracks.count + 1));

    json_open(json, NULL, '{');
    export_catalog_write(json, exporter);
    json_string(json, "displayTimeUnit", "ns");
    json_open(json, "traceEvents", '[');
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++) {
        const struct process *process = catalog_process(catalog, number);
        char name[TRACK_NAME_BYTES];
        process_describe(process, name, sizeof name);
        write_heading(json, number, 0, name, process->rank);
    }

    gt_status status = export_visit(exporter, &writer.visitor);
    if (status != GT_OK)
        return status;
    json_close(json, ']');

    status = export_operations_write(json, &exporter->operations, &exporter->spool);
    json_close(json, '}');
    return status;
}
