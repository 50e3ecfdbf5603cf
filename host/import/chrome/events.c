/* Turns each entry of a Chrome trace into a span, a mark or counter samples, by its "ph". */
#include "import/chrome/events.h"

#include <stdlib.h>

#include "event/details.h"

enum { MAX_BATCHED_BYTES = 8 << 20 };

static const struct json_text absent;

void chrome_events_init(struct chrome_events *events, struct catalog *catalog, struct sink *sink)
{
    *events = (struct chrome_events){
        .names.catalog = catalog, .batches.sink = sink, .last_ns = INT64_MIN};
    for (; sink; sink = sink->next)
        events->keeps_arguments |= sink->wants_arguments;
}

static void count_repair(struct chrome_events *events, enum import_repair which)
{
    events->names.import->repairs[which]++;
}

/* Each track's batch keeps the memory that it has needed, so now and then all of it is freed. */
static void pass_event(struct chrome_events *events, uint32_t track, const struct event *event,
                       const struct buffer *details)
{
    track_batches_add(&events->batches, track, event, details);
    events->batched_bytes += sizeof *event + (details ? details->size : 0);
    if (events->batched_bytes >= MAX_BATCHED_BYTES) {
        track_batches_flush(&events->batches);
        track_batches_free(&events->batches);
        events->batched_bytes = 0;
    }
}

static bool read_time(const struct entry *entry, enum field field, int64_t *ns)
{
    return json_text_scaled(entry->fields[field], 3, ns) && llabs(*ns) <= EVENT_TIME_LIMIT_NS;
}

static uint64_t count_in(struct json_text text)
{
    int64_t count = json_integer_or(text, 0);
    return (uint64_t)MAX(count, 0);
}

static void put_awaited_call(struct chrome_events *events, const struct entry *entry)
{
    static const char key[] = "wait_on_cuda_event_record_corr_id";
    int64_t call;
    if (json_text_scaled(entry_argument(entry, key), 0, &call))
        details_put(&events->details, DETAIL_INT, key,
                    (uint64_t)call + (call > 0 ? events->rank->cycles.id_shift : 0), NULL);
}

/* Puts the event on its rank's timeline. If it does not fit there, it counts it as skipped. */
static bool place(struct chrome_events *events, struct event *event)
{
    bool fits = chrome_cycles_place(&events->rank->cycles, event, events->base_shift_ns);
    if (fits)
        events->last_ns = MAX(events->last_ns, event->time_ns + event->duration_ns);
    else
        count_repair(events, SKIPPED_BAD_TIME);
    return fits;
}

/* Sets the event's site, and leaves the entry's arguments in events->details. */
static struct entry_site describe(struct chrome_events *events, const struct entry *entry,
                                  struct event *event)
{
    struct entry_site found = chrome_names_site(&events->names, entry, event->kind, absent);
    event->site = found.site;

    buffer_clear(&events->details);
    if (events->keeps_arguments && event->kind != EVENT_DELIVERY) {
        entry_put_arguments(entry, &events->details);
    } else if (found.role == KINETO_SYNC) {
        entry_put_integer(entry, "wait_on_stream", &events->details);
        put_awaited_call(events, entry);
    } else if (event->kind == EVENT_MARK) {
        entry_put_allocation(entry, &events->details);
    } else if (found.origin == ORIGIN_HOST) {
        entry_put_inputs(entry, &events->details);
    } else if (found.role == KINETO_KERNEL || found.role == KINETO_COLLECTIVE) {
        entry_put_integer(entry, DETAIL_GRAPH_ID, &events->details);
    }
    return found;
}

/* A kernel's metadata may say that it is a collective. If not, the operator that launched it may.
 */
static void take_kernel(struct chrome_events *events, const struct entry *entry,
                        struct event *event, uint32_t track)
{
    struct chrome_rank *rank = events->rank;
    if (entry_argument(entry, "Collective name").size && kineto_call_of_metadata(entry).function &&
        kineto_make_communication(events->names.catalog, event)) {
        pass_event(events, track, event, &events->details);
        kineto_collectives_take(&rank->collectives, KINETO_COLLECTIVE, entry, event, track);
    } else if (kineto_kernels_hold(&rank->kernels, event, track, &events->details,
                                   &events->batches)) {
        kineto_kernels_release(&rank->kernels, &rank->collectives, &events->batches);
    }
}

static void take_complete(struct chrome_events *events, const struct entry *entry,
                          struct event *event)
{
    if (!read_time(entry, FIELD_DURATION, &event->duration_ns) || event->duration_ns < 0 ||
        event->time_ns + event->duration_ns > EVENT_TIME_LIMIT_NS) {
        count_repair(events, SKIPPED_BAD_TIME);
        return;
    }

    struct entry_site found = describe(events, entry, event);
    if (event->time_ns == 0 && event->duration_ns == 0 && found.origin == ORIGIN_GPU) {
        count_repair(events, SKIPPED_NEVER_TIMED);
        return;
    }

    if (!place(events, event))
        return;

    uint32_t track = chrome_names_track(&events->names, entry, found.origin, false);
    if (found.role == KINETO_KERNEL && track != NONE && event->site != NONE) {
        take_kernel(events, entry, event, track);
        return;
    }

    pass_event(events, track, event, &events->details);
    if (found.role == KINETO_OPERATOR || found.function)
        kineto_kernels_take_operator(&events->rank->kernels, event, track, found.function);
    if (found.role != KINETO_OTHER && found.role != KINETO_OPERATOR)
        kineto_collectives_take(&events->rank->collectives, found.role, entry, event, track);
}

static void take_instant(struct chrome_events *events, const struct entry *entry,
                         struct event *event, bool asynchronous)
{
    event->kind = EVENT_MARK;
    struct entry_site found = describe(events, entry, event);
    pass_event(events, chrome_names_track(&events->names, entry, found.origin, asynchronous), event,
               &events->details);
}

static bool has_fraction(struct json_text number, int64_t rounded)
{
    int64_t millionths;
    return json_text_scaled(number, 6, &millionths) && millionths != (int128)rounded * 1000000;
}

/* Each of the entry's arguments is a counter of its own. */
static void take_counter(struct chrome_events *events, const struct entry *entry, int64_t time_ns)
{
    bool any = false;
    for (size_t i = 0; i < entry->argument_count; i++) {
        const struct argument *argument = &entry->arguments[i];
        int64_t value;
        if (!json_text_scaled(argument->value, 0, &value))
            continue;
        if (has_fraction(argument->value, value))
            count_repair(events, REPAIRED_FRACTION);

        bool is_plain =
            json_text_is(argument->key, "value") ||
            (argument->key.size && argument->key.size == entry->fields[FIELD_NAME].size &&
             !memcmp(argument->key.bytes, entry->fields[FIELD_NAME].bytes, argument->key.size));
        struct entry_site found = chrome_names_site(&events->names, entry, EVENT_COUNTER,
                                                    is_plain ? absent : argument->key);
        struct event event = {.time_ns = time_ns,
                              .value = (uint64_t)value,
                              .site = found.site,
                              .kind = EVENT_COUNTER};
        pass_event(events, chrome_names_track(&events->names, entry, found.origin, false), &event,
                   NULL);
        any = true;
    }

    if (!any)
        count_repair(events, SKIPPED_EMPTY_COUNTER);
}

static uint64_t hash_of(const struct entry *entry, enum field field)
{
    struct json_text text = entry->fields[field];
    return text.size ? hash_bytes(text.bytes, text.size) : 0;
}

static struct pairing_key pairing_of(const struct chrome_events *events, const struct entry *entry,
                                     bool asynchronous)
{
    uint64_t rank = events->rank->process;
    if (!asynchronous)
        return (struct pairing_key){.chain = chrome_thread_key(entry) + rank};

    uint64_t parts[] = {hash_of(entry, FIELD_CATEGORY), hash_of(entry, FIELD_ID), rank};
    return (struct pairing_key){hash_bytes(parts, sizeof parts), hash_of(entry, FIELD_NAME),
                                chrome_process_key(entry)};
}

static void take_begin(struct chrome_events *events, const struct entry *entry, struct event *event,
                       bool asynchronous)
{
    /* This is how gputap exports a message's flight. */
    struct json_text message = asynchronous ? entry_argument(entry, "message") : absent;
    if (message.size && entry_argument(entry, "priority").size) {
        event->kind = EVENT_DELIVERY;
        event->flags |= EVENT_HAS_VALUE;
        event->value = count_in(entry_argument(entry, "priority"));
        event->id = count_in(message);
    }

    struct entry_site found = describe(events, entry, event);
    uint32_t track = chrome_names_track(&events->names, entry, found.origin, asynchronous);
    if (!begun_add(&events->begun, pairing_of(events, entry, asynchronous), event, track,
                   &events->details))
        count_repair(events, SKIPPED_OVER_LIMIT);
}

static void take_end(struct chrome_events *events, const struct entry *entry,
                     const struct event *end, bool asynchronous)
{
    struct begun *begun = begun_take(&events->begun, pairing_of(events, entry, asynchronous));
    if (!begun) {
        count_repair(events, SKIPPED_UNPAIRED_END);
        return;
    }

    struct event *event = &begun->event;
    event->duration_ns = end->time_ns - event->time_ns;
    event->bytes = end->bytes ? end->bytes : event->bytes;
    event->id = event->id ? event->id : end->id;
    event->flags |= end->flags;

    const struct site *site = catalog_site(events->names.catalog, event->site);
    if (event->duration_ns < 0) {
        count_repair(events, SKIPPED_BAD_TIME);
    } else {
        pass_event(events, begun->track, event,
                   &(struct buffer){.bytes = begun->details, .size = begun->details_size});
        if (site && site->activity == ACTIVITY_COMMUNICATION)
            kineto_collectives_take(&events->rank->collectives, KINETO_COLLECTIVE, entry, event,
                                    begun->track);
    }
    free(begun);
}

static void take_timed(struct chrome_events *events, const struct entry *entry, char phase)
{
    struct event event = {
        .bytes = count_in(entry->fields[FIELD_BYTES]),
        .id = count_in(entry->fields[FIELD_CORRELATION]),
        .flags = json_text_is(entry->fields[FIELD_FAILED], "true") ? EVENT_FAILED : 0,
    };
    if (!read_time(entry, FIELD_START, &event.time_ns)) {
        count_repair(events, SKIPPED_BAD_TIME);
        return;
    }
    if (phase == 'X') {
        take_complete(events, entry, &event);
        return;
    }

    if (!place(events, &event))
        return;

    if (strchr("BbS", phase))
        take_begin(events, entry, &event, phase != 'B');
    else if (strchr("EeF", phase))
        take_end(events, entry, &event, phase != 'E');
    else if (phase == 'C')
        take_counter(events, entry, event.time_ns);
    else
        take_instant(events, entry, &event, strchr("nTp", phase));
}

void chrome_events_take(struct chrome_events *events, struct chrome_rank *rank,
                        const struct entry *entry)
{
    events->rank = rank;
    events->names.process = rank->process;
    events->names.import = &rank->import;

    struct json_text phase = entry->fields[FIELD_PHASE];
    switch (phase.size == 1 ? *phase.bytes : 0) {
    case 's': /* flow arrows are skipped, since the "correlation" arguments say the same */
    case 't':
    case 'f':
        break;
    case 'M':
        chrome_names_take_metadata(&events->names, entry);
        break;
    case '\0':
        count_repair(events, phase.size ? SKIPPED_UNKNOWN_PHASE : SKIPPED_NOT_AN_EVENT);
        break;
    default:
        if (*phase.bytes == 'X' || strchr("iIRBEbenSFTpC", *phase.bytes))
            take_timed(events, entry, *phase.bytes);
        else
            count_repair(events, SKIPPED_UNKNOWN_PHASE);
    }
}

void chrome_events_end_cycle(struct chrome_events *events, struct chrome_rank *rank)
{
    kineto_kernels_release(&rank->kernels, &rank->collectives, &events->batches);
    chrome_cycles_end(&rank->cycles, events->names.catalog, rank->process, &rank->import,
                      &events->batches);
    rank->collectives.cycle++;
}

void chrome_events_finish(struct chrome_events *events, const struct chrome_ranks *ranks)
{
    chrome_names_finish(&events->names);
    track_batches_flush(&events->batches);

    struct vector all = {0};
    struct vector open = {0};
    begun_list(&events->begun, events->last_ns, &all);
    table_each (&ranks->all, const struct chrome_rank, rank) {
        open.count = 0;
        vector_each (&all, const struct instance, span)
            if (catalog_track(events->names.catalog, span->track)->process == rank->process)
                instances_add(&open, span);
        sink_open_spans(events->batches.sink, rank->process, &open);
    }
    vector_free(&open);
    vector_free(&all);
}

void chrome_events_free(struct chrome_events *events)
{
    chrome_names_free(&events->names);
    begun_free(&events->begun);
    track_batches_free(&events->batches);
    buffer_free(&events->details);
}
