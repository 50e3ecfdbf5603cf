/* Writes events as Perfetto packets, on one sequence. Ranks are plain tracks, since Perfetto
 * ignores an explicit order under a process. It draws sibling tracks of one name together, which
 * rejoins the rows that rows.c split. */
#include "export/timeline/rows.h"

#include "export/timeline/arguments.h"
#include "export/timeline/perfetto_fields.h"
#include "export/timeline/protobuf.h"

/* Rows have their numbers as uuids, and headings count up from here. */
#define FIRST_HEADING_UUID (UINT64_C(1) << 48)

/* A text that has been given an id. It outlives the writer, so its address serves as the key. */
struct interned {
    const char *text;
    uint64_t field;
};

struct perfetto_writer {
    struct row_visitor visitor;
    FILE *out;
    struct table interned;
    struct vector groups; /* uint64_t, by a track's position: the uuid above it */
    uint64_t last_heading;
    bool started;

    /* The messages being built, outermost first. */
    struct buffer trace;
    struct buffer packet;
    struct buffer body;
    struct buffer annotation;
    struct buffer new_names;
    struct buffer entry;
    struct buffer text;
};

static struct perfetto_writer *writer_of(struct row_visitor *visitor)
{
    return CONTAINER_OF(visitor, struct perfetto_writer, visitor);
}

/* Returns the id that stands for the text, which is sent in the packet that first uses it. */
static uint64_t intern(struct perfetto_writer *writer, unsigned field, const void *text)
{
    struct interned key = {text, field};
    uint32_t known = table_count(&writer->interned);
    uint32_t number = table_intern(&writer->interned, &key, sizeof key, sizeof key);
    writer->trace.failed |= number == NONE;
    if (number == known) {
        proto_uint(&writer->entry, ENTRY_IID, number + 1);
        proto_string(&writer->entry, ENTRY_TEXT, text);
        proto_nest(&writer->new_names, field, &writer->entry);
    }
    return number + 1;
}

/* A string field must be UTF-8, which a user's text, or a name that was cut, may not be. */
static void put_text(struct perfetto_writer *writer, struct buffer *message, unsigned field,
                     const void *bytes, size_t size)
{
    utf8_append_valid(&writer->text, bytes, size);
    proto_nest(message, field, &writer->text);
}

static void write_packet(struct perfetto_writer *writer, unsigned body_field)
{
    struct buffer *packet = &writer->packet;
    proto_uint(packet, PACKET_SEQUENCE_ID, 1);
    proto_uint(packet, PACKET_SEQUENCE_FLAGS,
               writer->started ? SEQUENCE_NEEDS_STATE : SEQUENCE_STATE_CLEARED);
    writer->started = true;
    if (writer->new_names.size)
        proto_nest(packet, PACKET_INTERNED_DATA, &writer->new_names);
    proto_nest(packet, body_field, &writer->body);

    proto_nest(&writer->trace, TRACE_PACKET, packet);
    if (!writer->trace.failed)
        fwrite(writer->trace.bytes, 1, writer->trace.size, writer->out);
    writer->trace.size = 0;
}

static void write_track(struct perfetto_writer *writer, uint64_t uuid, uint64_t parent,
                        const char *name, uint32_t order)
{
    struct buffer *body = &writer->body;
    proto_uint(body, DESCRIPTOR_UUID, uuid);
    put_text(writer, body, DESCRIPTOR_NAME, name, strlen(name));
    if (parent) {
        proto_uint(body, DESCRIPTOR_PARENT_UUID, parent);
        proto_uint(body, DESCRIPTOR_SIBLING_ORDER_RANK, order);
    }
    write_packet(writer, PACKET_TRACK_DESCRIPTOR);
}

static uint64_t write_heading(struct perfetto_writer *writer, uint64_t parent, const char *name)
{
    uint64_t uuid = ++writer->last_heading;
    proto_uint(&writer->body, DESCRIPTOR_CHILD_ORDERING, ORDERING_EXPLICIT);
    write_track(writer, uuid, parent, name, (uint32_t)(uuid - FIRST_HEADING_UUID));
    return uuid;
}

/* Perfetto cannot order tracks that have no parent, so the ranks go under a heading too. */
static bool write_headings(struct perfetto_writer *writer, const struct exporter *exporter)
{
    uint64_t job = write_heading(writer, 0, "Ranks");
    uint64_t rank = 0;
    uint64_t group = 0;

    vector_each (&exporter->tracks, const struct ordered_track, entry) {
        if (entry->starts_process) {
            char name[TRACK_NAME_BYTES];
            process_describe(catalog_process(exporter->spool.catalog, entry->track->process), name,
                             sizeof name);
            rank = write_heading(writer, job, name);
        }
        if (entry->starts_group)
            group = write_heading(writer, rank, track_group_name(entry));
        if (!vector_append(&writer->groups, &group))
            return false;
    }
    return true;
}

static void write_row(struct perfetto_writer *writer, const struct placed *placed)
{
    uint32_t section = MIN(placed->key->section, SECTION_COUNTERS);
    char name[2 * TRACK_NAME_BYTES];
    catalog_describe_track(placed->track, name, TRACK_NAME_BYTES);
    if (section != SECTION_SLICES)
        snprintf(name + strlen(name), TRACK_NAME_BYTES, ": %s",
                 section == SECTION_COUNTERS ? placed->site->name : "messages");

    if (section == SECTION_COUNTERS)
        proto_nest(&writer->body, DESCRIPTOR_COUNTER, &writer->entry);
    write_track(writer, placed->row, *vector_at(&writer->groups, uint64_t, placed->position), name,
                placed->position * (SECTION_COUNTERS + 1) + section);
}

static void put_number(struct buffer *annotation, enum detail_type type, uint64_t bits)
{
    if (type == DETAIL_DOUBLE)
        proto_fixed64(annotation, ANNOTATION_DOUBLE, bits);
    else if (type == DETAIL_BOOL)
        proto_uint(annotation, ANNOTATION_BOOL, bits != 0);
    else
        proto_uint(annotation, type == DETAIL_INT ? ANNOTATION_INT : ANNOTATION_UINT, bits);
}

static void put_annotations(struct perfetto_writer *writer, const struct placed *placed)
{
    struct buffer *annotation = &writer->annotation;
    struct detail arguments[EXPORT_MAX_ARGUMENTS];
    size_t count = export_arguments(placed, arguments);

    for (const struct detail *argument = arguments; argument < arguments + count; argument++) {
        proto_uint(annotation, ANNOTATION_NAME_IID,
                   intern(writer, INTERNED_ANNOTATION_NAMES, argument->key.next));
        if (argument->type == DETAIL_STRING)
            proto_uint(annotation, ANNOTATION_STRING_IID,
                       intern(writer, INTERNED_ANNOTATION_STRINGS, argument->string.next));
        else
            put_number(annotation, argument->type, argument->bits);
        proto_nest(&writer->body, TRACK_EVENT_ANNOTATIONS, annotation);
    }

    struct reader details = placed->details;
    for (struct detail detail; details_next(&details, &detail);) {
        put_text(writer, annotation, ANNOTATION_NAME, detail.key.next, detail.key.left);
        if (detail.type == DETAIL_STRING)
            put_text(writer, annotation, ANNOTATION_STRING, detail.string.next, detail.string.left);
        else
            put_number(annotation, detail.type, detail.bits);
        proto_nest(&writer->body, TRACK_EVENT_ANNOTATIONS, annotation);
    }
}

static void write_track_event(struct perfetto_writer *writer, unsigned type, uint64_t row,
                              int64_t time_ns)
{
    proto_uint(&writer->body, TRACK_EVENT_TYPE, type);
    proto_uint(&writer->body, TRACK_EVENT_TRACK_UUID, row);
    proto_uint(&writer->packet, PACKET_TIMESTAMP, (uint64_t)time_ns);
    write_packet(writer, PACKET_TRACK_EVENT);
}

static void write_event(struct row_visitor *visitor, const struct placed *placed)
{
    struct perfetto_writer *writer = writer_of(visitor);
    struct buffer *body = &writer->body;
    const struct event *event = placed->event;
    if (placed->starts_row)
        write_row(writer, placed);

    if (event->kind == EVENT_COUNTER) {
        proto_uint(body, TRACK_EVENT_COUNTER_VALUE, event->value);
        write_track_event(writer, TYPE_COUNTER, placed->row, placed->time_ns);
        return;
    }

    proto_uint(body, TRACK_EVENT_NAME_IID,
               intern(writer, INTERNED_EVENT_NAMES, placed->site->name));
    proto_uint(body, TRACK_EVENT_CATEGORY_IIDS,
               intern(writer, INTERNED_CATEGORIES, export_category(placed->site)));
    put_annotations(writer, placed);

    /* Perfetto drops a flow that it sees terminated before it has started. */
    vector_each (placed->flows, const struct flow_end, end)
        proto_fixed64(body, end->is_last ? TRACK_EVENT_TERMINATING_FLOW_IDS : TRACK_EVENT_FLOW_IDS,
                      end->flow);
    write_track_event(writer, event_has_duration(event->kind) ? TYPE_SLICE_BEGIN : TYPE_INSTANT,
                      placed->row, placed->time_ns);
}

static void write_end(struct row_visitor *visitor, uint64_t row, int64_t time_ns)
{
    write_track_event(writer_of(visitor), TYPE_SLICE_END, row, time_ns);
}

gt_status perfetto_write(struct exporter *exporter, FILE *out)
{
    struct perfetto_writer writer = {
        .visitor = {write_event, write_end}, .out = out, .last_heading = FIRST_HEADING_UUID};

    gt_status status = write_headings(&writer, exporter) ? export_visit(exporter, &writer.visitor)
                                                         : FAIL_NO_MEMORY();
    if (status == GT_OK && writer.trace.failed)
        status = FAIL_NO_MEMORY();

    struct buffer *buffers[] = {&writer.trace,     &writer.packet, &writer.body, &writer.annotation,
                                &writer.new_names, &writer.entry,  &writer.text};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    table_free(&writer.interned);
    vector_free(&writer.groups);
    return status;
}
