/* Matching the two ends of messages, which may be drained in either order. */
#include "analysis/messages.h"

#include <stdlib.h>

#include "base/status.h"

/* Links are a place in `ends` + 1, so that zeroed memory is an empty room. */
struct end {
    uint64_t id;
    uint64_t bytes;
    int64_t time_ns;
    int64_t error_ns;
    uint32_t priority;
    uint32_t site;
    uint32_t track;
    uint32_t next;
    uint8_t kind;
    bool waiting;
};

struct bucket {
    uint32_t first;
    uint32_t last;
};

/* A ring of ends, each also in its bucket's list, oldest first. All that wait under one id are of
 * one kind, so an id that is used again pairs in order. */
struct waiting_room {
    uint64_t added;
    struct bucket buckets[MESSAGES_WAITING];
    struct end ends[MESSAGES_WAITING];
};

static struct bucket *bucket_of(struct waiting_room *room, uint64_t id)
{
    return &room->buckets[hash_bytes(&id, sizeof id) % MESSAGES_WAITING];
}

/* Takes out the oldest end with this id, unless it is of the kind given. */
static struct end *take_oldest(struct waiting_room *room, uint64_t id, unsigned unless_kind)
{
    struct bucket *bucket = bucket_of(room, id);
    uint32_t *link = &bucket->first;
    uint32_t previous = 0;
    for (; *link && room->ends[*link - 1].id != id; link = &room->ends[previous - 1].next)
        previous = *link;
    if (!*link || room->ends[*link - 1].kind == unless_kind)
        return NULL;

    struct end *end = &room->ends[*link - 1];
    *link = end->next;
    if (!end->next)
        bucket->last = previous;
    end->waiting = false;
    return end;
}

static void add_waiting(struct messages *messages, struct end end)
{
    struct waiting_room *room = messages->room;
    uint32_t place = (uint32_t)(room->added++ % MESSAGES_WAITING);
    if (room->ends[place].waiting) {
        take_oldest(room, room->ends[place].id, EVENT_KINDS);
        sink_tally(messages->sink.next, TALLY_UNMATCHED_MESSAGES, 1);
    }

    struct bucket *bucket = bucket_of(room, end.id);
    end.waiting = true;
    room->ends[place] = end;
    *(bucket->last ? &room->ends[bucket->last - 1].next : &bucket->first) = place + 1;
    bucket->last = place + 1;
}

static uint32_t delivery_site(struct messages *messages, uint32_t send_site)
{
    uint32_t *known = vector_reach(&messages->delivery_sites, uint32_t, send_site);
    if (known && !*known) {
        struct site site = *catalog_site(messages->catalog, send_site);
        site.kind = EVENT_DELIVERY;
        *known = catalog_add_site(messages->catalog, site) + 1;
    }
    return known ? *known - 1 : NONE;
}

static void deliver(struct messages *messages, const struct end *send, const struct end *receive)
{
    struct event event = {
        .time_ns = send->time_ns,
        .duration_ns = MAX(receive->time_ns - send->time_ns, 0),
        .value = send->priority,
        .bytes = send->bytes,
        .id = send->id,
        .site = delivery_site(messages, send->site),
        .kind = EVENT_DELIVERY,
        .flags = EVENT_HAS_VALUE,
    };
    batcher_add(&messages->batcher, receive->track, &event, NULL);
}

static void take_end(struct messages *messages, struct end end)
{
    const struct end *other;
    while ((other = take_oldest(messages->room, end.id, end.kind))) {
        const struct end *send = end.kind == EVENT_SEND ? &end : other;
        const struct end *receive = end.kind == EVENT_SEND ? other : &end;
        if (receive->time_ns + receive->error_ns + send->error_ns >= send->time_ns) {
            deliver(messages, send, receive);
            return;
        }

        /* Received before it was sent: the receive belongs to an earlier send, which was lost. */
        sink_tally(messages->sink.next, TALLY_UNMATCHED_MESSAGES, 1);
        if (end.kind == EVENT_RECEIVE) {
            end = *send;
            end.next = 0;
            break;
        }
    }
    add_waiting(messages, end);
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct messages *messages = CONTAINER_OF(sink, struct messages, sink);
    if (batch->plain)
        return;

    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->kind != EVENT_SEND && event->kind != EVENT_RECEIVE)
            continue;
        if (!messages->room && !(messages->room = calloc(1, sizeof *messages->room))) {
            SAY_ONCE("out of memory: messages have no latency");
            return;
        }

        take_end(messages, (struct end){
                               .id = event->id,
                               .bytes = event->bytes,
                               .time_ns = event->time_ns,
                               .error_ns = batch->clock_error_ns,
                               .priority = (uint32_t)event->value,
                               .site = event->site,
                               .track = batch->track,
                               .kind = event->kind,
                           });
    }
    batcher_flush(&messages->batcher);
}

void messages_init(struct messages *messages, struct catalog *catalog, struct sink *next)
{
    *messages = (struct messages){
        .sink = {.events = take_events, .next = next},
        .catalog = catalog,
        .batcher.sink = next,
    };
}

void messages_give_up(struct messages *messages)
{
    uint64_t waiting = 0;
    for (size_t i = 0; messages->room && i < MIN(messages->room->added, MESSAGES_WAITING); i++)
        waiting += messages->room->ends[i].waiting;
    sink_tally(messages->sink.next, TALLY_UNMATCHED_MESSAGES, waiting);

    free(messages->room);
    messages->room = NULL;
}

void messages_free(struct messages *messages)
{
    free(messages->room);
    vector_free(&messages->delivery_sites);
    batcher_free(&messages->batcher);
}
