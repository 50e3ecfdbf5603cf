/* Writes the catalog into an exported Chrome trace as JSON, and reads it back. */
#include "export/timeline/catalog.h"

#include <stdlib.h>

#include "base/field.h"
#include "event/words.h"

enum { MAX_PROCESSES = 1 << 17 };

static const char *const table_keys[CATALOG_TABLES] = {"processes", "devices", "members", "tracks",
                                                       "sites"};

/* Numbers of 64 bits are written as signed, whatever their type. */
static void write_entry(struct json_writer *json, enum catalog_table table,
                        const union catalog_entry *entry)
{
    json_open(json, NULL, '{');
    for (const struct catalog_field *field = catalog_fields[table]; field->key; field++) {
        const void *value = (const char *)entry + field->offset;
        if (field->is_optional && !field_get(value, 0, field->size))
            continue;

        if (field->first_form <= FORM_EXPORT && field->type == STORED_TEXT)
            json_string(json, field->key, *(const char *const *)value);
        else if (field->first_form <= FORM_EXPORT)
            json_int(json, field->key, (int64_t)field_get(value, 0, field->size));
    }
    json_close(json, '}');
}

/* Events are written on the shared clock, so of a process's alignment only the error matters. */
static void move_to_shared_clock(struct process *process, const struct spool *spool)
{
    if (process_has_wall_clock(process))
        process->epoch_offset_ns = spool->epoch_offset_ns;
    process->alignment.latest.error_ns = alignment_error_ns(&process->alignment);
}

void export_catalog_write(struct json_writer *json, const struct exporter *exporter)
{
    const struct spool *spool = &exporter->spool;
    json_open(json, EXPORT_CATALOG_KEY, '{');
    json_int(json, "base_ns", exporter->base_ns);
    for (int counter = 0; counter < TRACE_COUNTERS; counter++)
        if (spool->counters[counter])
            json_uint(json, counter_words[counter], spool->counters[counter]);

    for (enum catalog_table table = 0; table < CATALOG_TABLES; table++) {
        json_open(json, table_keys[table], '[');
        for (uint32_t number = 0; number < catalog_count(spool->catalog, table); number++) {
            union catalog_entry entry = catalog_entry(spool->catalog, table, number);
            if (table == CATALOG_PROCESSES)
                move_to_shared_clock(&entry.process, spool);
            write_entry(json, table, &entry);
        }
        json_close(json, ']');
    }
    json_close(json, '}');
}

struct reading {
    struct export_catalog *known;
    struct json_reader *json;
    struct catalog *catalog;
};

/* Returns false for a value that the field cannot have. */
static bool read_field(struct reading *reading, const struct catalog_field *field, void *value)
{
    const char *text = json_read_value(reading->json);
    if (field->type == STORED_TEXT) {
        *(const char **)value = text_intern(&reading->catalog->names, text);
        return true;
    }

    uint64_t number = (uint64_t)strtoll(text, NULL, 10);
    if (field->choices && number >= field->choices)
        return false;
    field_set(value, 0, field->size, number);
    return true;
}

/* Turns an entry's references into the catalog's numbers. Fails if its process is unknown. */
static bool renumber(const struct renumbering *numbers, enum catalog_table table,
                     union catalog_entry *entry)
{
    for (const struct catalog_field *field = catalog_fields[table]; field->key; field++) {
        void *value = (char *)entry + field->offset;
        uint32_t *number = value;
        if (field->type == STORED_DEVICE)
            *number = renumbering_get(numbers, CATALOG_DEVICES, *number);
        if (field->type == STORED_PROCESS &&
            (*number = renumbering_get(numbers, CATALOG_PROCESSES, *number)) == NONE)
            return false;
    }
    return true;
}

/* Returns false for an entry that has to be left out. */
static bool read_entry(struct reading *reading, enum catalog_table table,
                       union catalog_entry *entry)
{
    if (!json_enter_item(reading->json))
        return false;

    bool sound = true;
    while (json_next_member(reading->json)) {
        const struct catalog_field *field = catalog_fields[table];
        while (field->key &&
               (field->first_form > FORM_EXPORT || !json_key_is(reading->json, field->key)))
            field++;
        if (field->key)
            sound &= read_field(reading, field, (char *)entry + field->offset);
        else
            json_skip(reading->json, true);
    }
    return sound && renumber(&reading->known->numbers, table, entry);
}

/* Brings a process's clocks into range, and names its file. */
static void complete_process(struct reading *reading, struct process *process)
{
    struct alignment *alignment = &process->alignment;
    alignment->latest.error_ns = CLAMP(alignment->latest.error_ns, 0, ALIGNMENT_LIMIT_NS);
    alignment->first = alignment->latest;
    process->epoch_offset_ns =
        CLAMP(process->epoch_offset_ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
    process->file = text_intern(&reading->catalog->names, reading->json->input->path);
}

static void read_table(struct reading *reading, enum catalog_table table)
{
    struct renumbering *numbers = &reading->known->numbers;
    while (json_next_item(reading->json)) {
        size_t in_file = numbers->tables[table].count;
        if (table == CATALOG_PROCESSES && in_file >= MAX_PROCESSES) {
            reading->json->expected = "no more than 131,072 processes";
            return;
        }

        union catalog_entry entry = {0};
        bool sound = read_entry(reading, table, &entry);
        if (table == CATALOG_PROCESSES)
            complete_process(reading, &entry.process);
        renumbering_set(numbers, table, in_file,
                        sound ? catalog_add_entry(reading->catalog, table, &entry) : NONE);
    }
}

static void read_member(struct reading *reading)
{
    struct json_reader *json = reading->json;
    for (enum catalog_table table = 0; table < CATALOG_TABLES; table++) {
        if (json_key_is(json, table_keys[table]) && json_enter(json, '[')) {
            read_table(reading, table);
            return;
        }
    }

    int counter = 0;
    while (counter < TRACE_COUNTERS && !json_key_is(json, counter_words[counter]))
        counter++;

    bool is_base = json_key_is(json, "base_ns");
    int64_t number = strtoll(json_read_value(json), NULL, 10);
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
}
