/* Writes a .gtap item for each callback of a sink, and replays the callback when the item is read.
 * Lists of open spans and operations are written here, but read by gtap_replay_item's callers. */
#include "gtap/item_sink.h"

#include <stdlib.h>

#include "event/note/note.h"
#include "gtap/coder.h"

static struct gtap_item_sink *begin(struct sink *sink)
{
    struct gtap_item_sink *items = CONTAINER_OF(sink, struct gtap_item_sink, sink);
    if (items->begin)
        items->begin(items);
    return items;
}

static void put_digest(struct sink *sink, const struct digest *digest)
{
    struct gtap_item_sink *items = begin(sink);
    gtap_put_digest(&items->coder, digest);
    items->end(items, GTAP_DIGEST, NONE);
}

static void put_counter(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    struct gtap_item_sink *items = begin(sink);
    buffer_put_uint(&items->item, counter);
    buffer_put_uint(&items->item, amount);
    items->end(items, GTAP_COUNTER, NONE);
}

static void put_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    struct gtap_item_sink *items = begin(sink);
    gtap_put_open_spans(&items->coder, spans);
    items->end(items, GTAP_OPEN_SPANS, process);
}

static void put_operation(struct sink *sink, const struct operation *operation)
{
    struct gtap_item_sink *items = begin(sink);
    gtap_put_operation(&items->coder, operation);
    items->end(items, GTAP_OPERATION, operation->process);
}

static void put_open_operations(struct sink *sink, uint32_t process, const struct vector *open)
{
    struct gtap_item_sink *items = begin(sink);
    gtap_put_open_operations(&items->coder, open);
    items->end(items, GTAP_OPEN_OPERATIONS, process);
}

static void put_sums(struct sink *sink, const struct operation_sums *sums)
{
    struct gtap_item_sink *items = begin(sink);
    gtap_put_sums(&items->coder, sums);
    items->end(items, GTAP_SUMS, sums->process);
}

static void put_note(struct sink *sink, const struct note *note)
{
    struct gtap_item_sink *items = CONTAINER_OF(sink, struct gtap_item_sink, sink);
    if (items->coder.form == FORM_PARTIAL_RESULT) {
        note_pack(note, &begin(sink)->item);
        items->end(items, GTAP_NOTE, note->process);
        return;
    }

    char *json = note_to_json(note);
    if (json && note_json_fits(json)) {
        buffer_put_uint(&begin(sink)->item, note->kind);
        buffer_put_int(&items->item, note->time_ns);
        buffer_put_blob(&items->item, json, strlen(json));
        items->end(items, GTAP_NOTE, note->process);
    } else {
        put_counter(sink, COUNTER_OVER_LIMIT, 1);
    }
    free(json);
}

struct sink gtap_item_callbacks(void)
{
    return (struct sink){.digest = put_digest,
                         .count = put_counter,
                         .open_spans = put_open_spans,
                         .operation = put_operation,
                         .open_operations = put_open_operations,
                         .sums = put_sums,
                         .note = put_note};
}

/* In a trace, a reference to an unknown catalog entry is damage. In a partial result (one file's
 * analysis, on its way to be merged) it means that the job's catalog was full. A digest or sum that
 * needs the missing entry is then dropped, and counted as over the limit. */
static bool is_damaged(const struct gtap_coder *coder)
{
    return coder->in->failed || (coder->saw_unknown && coder->form == FORM_TRACE);
}

static void replay_digest(struct gtap_coder *coder, struct sink *sink)
{
    struct summary summary = {0};
    struct digest digest = gtap_get_digest(coder, &summary);
    struct cell_key key = digest.key;
    bool lacks_entry = key.site == NONE || (key.scope == SCOPE_LANE && key.value == NONE);
    bool is_dropped = lacks_entry || (coder->drops_breakdowns && key.scope != SCOPE_SITE);
    if (!is_damaged(coder) && is_dropped)
        sink_add_count(sink, COUNTER_OVER_LIMIT, summary.moments.count);
    else if (!is_damaged(coder))
        sink_digest(sink, &digest);
    summary_clear(&summary);
}

static void replay_counter(struct reader *in, struct sink *sink)
{
    uint64_t counter = reader_uint(in);
    uint64_t amount = reader_uint(in);
    if (counter < TRACE_COUNTERS)
        sink_add_count(sink, (enum trace_counter)counter, amount);
}

static void replay_operation(struct gtap_coder *coder, uint32_t process, struct sink *sink)
{
    struct operation operation = gtap_get_operation(coder, process);
    if (!is_damaged(coder))
        sink_operation(sink, &operation);
}

static void replay_sums(struct gtap_coder *coder, uint32_t process, struct sink *sink)
{
    struct operation_sums sums = gtap_get_sums(coder, process);
    if (!is_damaged(coder) && coder->saw_unknown)
        sink_add_count(sink, COUNTER_OVER_LIMIT, sums.totals.count);
    else if (!is_damaged(coder))
        sink_sums(sink, &sums);
}

static void replay_note(struct gtap_coder *coder, uint32_t process, struct sink *sink)
{
    struct reader *in = coder->in;
    if (coder->form == FORM_PARTIAL_RESULT) {
        note_unpack(in, process, sink);
        return;
    }

    uint64_t kind = reader_uint(in);
    struct note head = {.process = process, .kind = kind % NOTE_KINDS, .time_ns = get_time(in)};
    struct reader json = reader_blob(in);
    in->failed |= json.left > NOTE_MAX_BYTES;
    if (!in->failed && kind < NOTE_KINDS)
        coder->unparsed_note_bytes += note_decode(head, json, sink);
}

void gtap_replay_item(struct gtap_coder *coder, uint64_t type, uint32_t process, struct sink *sink)
{
    coder->saw_unknown = false;
    if (type == GTAP_OPERATION)
        replay_operation(coder, process, sink);
    else if (type == GTAP_DIGEST)
        replay_digest(coder, sink);
    else if (type == GTAP_COUNTER)
        replay_counter(coder->in, sink);
    else if (type == GTAP_SUMS)
        replay_sums(coder, process, sink);
    else if (type == GTAP_NOTE)
        replay_note(coder, process, sink);
}
