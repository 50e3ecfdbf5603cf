/* Pairs the begin and end entries of a Chrome trace. A span takes memory only while it is open. */
#include "import/chrome/events.h"

#include <stdlib.h>
#include <string.h>

#include "event/sink.h"

enum { MAX_BYTES = 64 << 20, MAX_SEARCHED = 256 };

/* An id_map has no id 0. */
static uint64_t id_of(struct pairing_key key)
{
    return key.chain | 1;
}

bool begun_add(struct begun_spans *spans, struct pairing_key key, const struct event *event,
               uint32_t track, const struct buffer *details)
{
    size_t size = sizeof(struct begun) + details->size;
    struct begun *begun = spans->bytes + size <= MAX_BYTES ? malloc(size) : NULL;
    if (!begun)
        return false;

    *begun =
        (struct begun){key, id_map_take(&spans->chains, id_of(key)), *event, track, details->size};
    if (details->size)
        memcpy(begun->details, details->bytes, details->size);
    if (!id_map_add(&spans->chains, id_of(key), begun)) {
        free(begun);
        return false;
    }

    spans->bytes += size;
    return true;
}

/* Some tools' ids are unique only within a process, and others' spans end in another process. */
static struct begun **find_link(struct begun **innermost, struct pairing_key key)
{
    struct begun **elsewhere = NULL;
    struct begun **link = innermost;
    for (int searched = 0; *link && searched < MAX_SEARCHED; searched++, link = &(*link)->outer) {
        if (key.name && key.name != (*link)->key.name)
            continue;
        if (key.process == (*link)->key.process)
            return link;
        elsewhere = elsewhere ? elsewhere : link;
    }
    return elsewhere;
}

struct begun *begun_take(struct begun_spans *spans, struct pairing_key key)
{
    struct begun *innermost = id_map_take(&spans->chains, id_of(key));
    struct begun **link = find_link(&innermost, key);
    struct begun *taken = link ? *link : NULL;
    if (taken) {
        *link = taken->outer;
        spans->bytes -= sizeof *taken + taken->details_size;
    }

    if (innermost)
        id_map_add(&spans->chains, id_of(key), innermost);
    return taken;
}

static int outermost_first(const void *left, const void *right)
{
    const struct instance *a = left;
    const struct instance *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->site, b->site);
}

static struct begun *chain_in(const struct begun_spans *spans, size_t slot)
{
    return spans->chains.slots[slot].id ? spans->chains.slots[slot].value : NULL;
}

void begun_list(const struct begun_spans *spans, int64_t now_ns, struct vector *open)
{
    for (size_t slot = 0; slot < spans->chains.slot_count; slot++)
        for (const struct begun *begun = chain_in(spans, slot); begun; begun = begun->outer)
            instances_add(open, &(struct instance){.time_ns = begun->event.time_ns,
                                                   .duration_ns = now_ns - begun->event.time_ns,
                                                   .place = NOWHERE,
                                                   .site = begun->event.site,
                                                   .track = begun->track});
    vector_sort(open, struct instance, outermost_first);
}

void begun_free(struct begun_spans *spans)
{
    for (size_t slot = 0; slot < spans->chains.slot_count; slot++) {
        for (struct begun *begun = chain_in(spans, slot), *outer; begun; begun = outer) {
            outer = begun->outer;
            free(begun);
        }
    }
    id_map_free(&spans->chains);
}
