/* The catalog as JSON. One list of fields for each table serves both writing and reading. */
#include "export/timeline/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "event/words.h"

enum { MAX_PROCESSES = 1 << 17 };

enum field_type { FIELD_TEXT, FIELD_BYTE, FIELD_U32, FIELD_I64 };

struct field {
    const char *key; /* NULL ends a list */
    size_t offset;
    enum field_type type;
    uint32_t values; /* of an enumeration; else 0 */
};

#define FIELD(row, member, type, values) {#member, offsetof(struct row, member), type, values}

static const struct field process_fields[] = {
    FIELD(process, rank, FIELD_I64, 0),
    FIELD(process, host, FIELD_TEXT, 0),
    FIELD(process, pid, FIELD_I64, 0),
    FIELD(process, program, FIELD_TEXT, 0),
    FIELD(process, job, FIELD_TEXT, 0),
    FIELD(process, settings, FIELD_TEXT, 0),
    FIELD(process, epoch_offset_ns, FIELD_I64, 0),
    FIELD(process, has_gpu_activity, FIELD_BYTE, 2),
    FIELD(process, import.rank_source, FIELD_U32, RANK_BY_ORDER + 1),
    FIELD(process, import.has_wall_clock, FIELD_BYTE, 2),
    FIELD(process, alignment.source, FIELD_U32, CLOCK_FROM_COLLECTIVES + 1),
    FIELD(process, alignment.latest.error_ns, FIELD_I64, 0),
    {0},
};

static const struct field device_fields[] = {
    FIELD(device, key.process, FIELD_U32, 0),
    FIELD(device, key.backend, FIELD_U32, BACKENDS),
    FIELD(device, key.ordinal, FIELD_I64, 0),
    FIELD(device, name, FIELD_TEXT, 0),
    FIELD(device, uuid, FIELD_TEXT, 0),
    FIELD(device, pci_address, FIELD_TEXT, 0),
    FIELD(device, timer_step_ns, FIELD_I64, 0),
    FIELD(device, clock_error_ns, FIELD_I64, 0),
    FIELD(device, worst_clock_error_ns, FIELD_I64, 0),
    FIELD(device, clock_resets, FIELD_I64, 0),
    {0},
};

static const struct field member_fields[] = {
    FIELD(member, key.communicator, FIELD_I64, 0),
    FIELD(member, key.process, FIELD_U32, 0),
    FIELD(member, key.rank, FIELD_U32, 0),
    FIELD(member, name, FIELD_TEXT, 0),
    FIELD(member, size, FIELD_U32, 0),
    FIELD(member, nodes, FIELD_U32, 0),
    FIELD(member, device, FIELD_U32, 0),
    FIELD(member, numbering, FIELD_U32, NUMBERING_BY_ORDER + 1),
    {0},
};

static const struct field track_fields[] = {
    FIELD(track, name, FIELD_TEXT, 0),        FIELD(track, role, FIELD_TEXT, 0),
    FIELD(track, number, FIELD_I64, 0),       FIELD(track, process, FIELD_U32, 0),
    FIELD(track, device, FIELD_U32, 0),       FIELD(track, tap, FIELD_U32, 0),
    FIELD(track, origin, FIELD_U32, ORIGINS), {0},
};

static const struct field site_fields[] = {
    FIELD(site, name, FIELD_TEXT, 0),
    FIELD(site, group, FIELD_TEXT, 0),
    FIELD(site, type, FIELD_TEXT, 0),
    FIELD(site, kind, FIELD_BYTE, EVENT_KINDS),
    FIELD(site, origin, FIELD_BYTE, ORIGINS),
    FIELD(site, site_class, FIELD_BYTE, SITE_CLASSES),
    FIELD(site, activity, FIELD_BYTE, ACTIVITIES),
    FIELD(site, level, FIELD_BYTE, LEVELS),
    FIELD(site, direction, FIELD_BYTE, DIRECTIONS),
    {0},
};

static const struct {
    const char *key;
    const struct field *fields;
} tables[EXPORT_TABLES] = {
    {"processes", process_fields}, {"devices", device_fields}, {"members", member_fields},
    {"tracks", track_fields},      {"sites", site_fields},
};

static void write_row(struct json_writer *json, const struct field *field, const void *row)
{
    json_open(json, NULL, '{');
    for (; field->key; field++) {
        const void *value = (const char *)row + field->offset;
        if (field->type == FIELD_TEXT)
            json_string(json, field->key, *(const char *const *)value);
        else if (field->type == FIELD_I64)
            json_int(json, field->key, *(const int64_t *)value);
        else if (field->type == FIELD_U32)
            json_uint(json, field->key, *(const uint32_t *)value);
        else
            json_uint(json, field->key, *(const uint8_t *)value);
    }
    json_close(json, '}');
}

/* Its events are on the shared clock now, so of its alignment only the error is left. */
static void write_process(struct json_writer *json, const struct spool *spool,
                          struct process process)
{
    if (process_has_wall_clock(&process))
        process.epoch_offset_ns = spool->epoch_offset_ns;
    process.alignment.latest.error_ns = alignment_error_ns(&process.alignment);
    write_row(json, process_fields, &process);
}

void export_catalog_write(struct json_writer *json, const struct exporter *exporter)
{
    const struct spool *spool = &exporter->spool;
    const struct catalog *catalog = spool->catalog;
    const struct table *rows[EXPORT_TABLES] = {&catalog->processes, &catalog->devices,
                                               &catalog->members, &catalog->tracks,
                                               &catalog->sites};

    json_open(json, EXPORT_CATALOG_KEY, '{');
    json_int(json, "base_ns", exporter->base_ns);
    for (int counter = 0; counter < TRACE_COUNTERS; counter++)
        if (spool->counters[counter])
            json_uint(json, counter_words[counter], spool->counters[counter]);

    for (int table = 0; table < EXPORT_TABLES; table++) {
        json_open(json, tables[table].key, '[');
        for (uint32_t number = 0; number < table_count(rows[table]); number++) {
            if (table == EXPORT_PROCESSES)
                write_process(json, spool, *catalog_process(catalog, number));
            else if (table == EXPORT_TRACKS)
                write_row(json, track_fields, catalog_track(catalog, number));
            else
                write_row(json, tables[table].fields, table_row(rows[table], number));
        }
        json_close(json, ']');
    }
    json_close(json, '}');
}

struct reading {
    struct export_catalog *known;
    struct json_reader *json;
    struct catalog *catalog;
    struct buffer text;
};

union row {
    struct device device;
    struct process process;
    struct member member;
    struct track track;
    struct site site;
};

static int64_t read_integer(struct reading *reading)
{
    json_read_text(reading->json, &reading->text);
    return strtoll(buffer_text(&reading->text), NULL, 10);
}

/* Returns false for a value that the field cannot have. */
static bool read_field(struct reading *reading, const struct field *field, void *value)
{
    if (field->type == FIELD_TEXT) {
        json_read_text(reading->json, &reading->text);
        *(const char **)value = text_intern(&reading->catalog->names, buffer_text(&reading->text));
        return true;
    }

    int64_t number = read_integer(reading);
    if (field->values && (uint64_t)number >= field->values)
        return false;

    if (field->type == FIELD_I64)
        *(int64_t *)value = number;
    else if (field->type == FIELD_U32)
        *(uint32_t *)value = (uint32_t)number;
    else
        *(uint8_t *)value = (uint8_t)number;
    return true;
}

static bool read_row(struct reading *reading, const struct field *fields, union row *row)
{
    if (!json_enter(reading->json, '{')) {
        json_skip(reading->json, false);
        return false;
    }

    bool sound = true;
    while (json_next_member(reading->json)) {
        const struct field *field = fields;
        while (field->key && !json_key_is(reading->json, field->key))
            field++;
        if (field->key)
            sound &= read_field(reading, field, (char *)row + field->offset);
        else
            json_skip(reading->json, true);
    }
    return sound;
}

static uint32_t add_process(struct reading *reading, struct process process)
{
    if (reading->known->numbers[EXPORT_PROCESSES].count > MAX_PROCESSES) {
        reading->json->expected = "no more than 131,072 processes";
        return NONE;
    }

    struct alignment *alignment = &process.alignment;
    alignment->latest.error_ns = CLAMP(alignment->latest.error_ns, 0, ALIGNMENT_LIMIT_NS);
    alignment->first = alignment->latest;
    process.epoch_offset_ns =
        CLAMP(process.epoch_offset_ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
    process.file = text_intern(&reading->catalog->names, reading->json->input->path);

    uint32_t number = catalog_add_process(reading->catalog);
    if (number != NONE)
        *catalog_process(reading->catalog, number) = process;
    return number;
}

/* Turns the file's numbers into the catalog's. Returns false if there is no such process. */
static bool find_owners(const struct reading *reading, uint32_t *process, uint32_t *device)
{
    if (device)
        *device = export_catalog_number(reading->known, EXPORT_DEVICES, *device);
    *process = export_catalog_number(reading->known, EXPORT_PROCESSES, *process);
    return *process != NONE;
}

static uint32_t add_row(struct reading *reading, enum export_table table, union row *row)
{
    if (table == EXPORT_PROCESSES)
        return add_process(reading, row->process);
    if (table == EXPORT_DEVICES && find_owners(reading, &row->device.key.process, NULL))
        return catalog_add_device(reading->catalog, row->device);
    if (table == EXPORT_MEMBERS &&
        find_owners(reading, &row->member.key.process, &row->member.device))
        return catalog_add_member(reading->catalog, row->member);
    if (table == EXPORT_TRACKS && find_owners(reading, &row->track.process, &row->track.device))
        return catalog_add_track(reading->catalog, row->track);
    return table == EXPORT_SITES ? catalog_add_site(reading->catalog, row->site) : NONE;
}

static void read_table(struct reading *reading, enum export_table table)
{
    while (json_next_item(reading->json)) {
        union row row;
        memset(&row, 0, sizeof row);
        bool sound = read_row(reading, tables[table].fields, &row);

        uint32_t *number = vector_push(&reading->known->numbers[table], uint32_t);
        if (number)
            *number = sound ? add_row(reading, table, &row) : NONE;
    }
}

static void read_member(struct reading *reading)
{
    struct json_reader *json = reading->json;
    for (enum export_table table = 0; table < EXPORT_TABLES; table++) {
        if (json_key_is(json, tables[table].key) && json_enter(json, '[')) {
            read_table(reading, table);
            return;
        }
    }

    int counter = 0;
    while (counter < TRACE_COUNTERS && !json_key_is(json, counter_words[counter]))
        counter++;

    bool is_base = json_key_is(json, "base_ns");
    int64_t number = read_integer(reading);
    if (is_base)
        reading->known->base_ns = number;
    else if (counter < TRACE_COUNTERS)
        reading->known->counters[counter] = (uint64_t)MAX(number, 0);
}

void export_catalog_read(struct export_catalog *known, struct json_reader *json,
                         struct catalog *catalog)
{
    struct reading reading = {.known = known, .json = json, .catalog = catalog};
    if (!json_enter(json, '{'))
        json_skip(json, true);
    else
        while (json_next_member(json))
            read_member(&reading);
    buffer_free(&reading.text);
}

uint32_t export_catalog_number(const struct export_catalog *known, enum export_table table,
                               uint64_t in_file)
{
    const uint32_t *number = vector_get(&known->numbers[table], uint32_t, in_file);
    return number ? *number : NONE;
}

void export_catalog_free(struct export_catalog *known)
{
    for (int table = 0; table < EXPORT_TABLES; table++)
        vector_free(&known->numbers[table]);
}
