/* Turns an event's fields into the arguments of an exported slice. The keys are part of the
 * export's format, which import/gputap/reader.c reads back. */
#include "export/timeline/arguments.h"

#include "event/words.h"

const char *export_category(const struct site *site)
{
    return site->group && site->origin != ORIGIN_DEVICE ? site->group : origin_words[site->origin];
}

static void add_number(struct export_argument **next, bool applies, const char *key, uint64_t value)
{
    if (applies)
        *(*next)++ = (struct export_argument){key, DETAIL_UINT, value, NULL};
}

static void add_word(struct export_argument **next, const char *key, const char *word)
{
    if (word)
        *(*next)++ = (struct export_argument){key, DETAIL_STRING, 0, word};
}

size_t export_arguments(const struct placed *placed,
                        struct export_argument out[EXPORT_MAX_ARGUMENTS])
{
    const struct event *event = placed->event;
    struct export_argument *next = out;
    bool is_message =
        event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE || event->kind == EVENT_DELIVERY;
    bool is_open = placed->key->duration_ns == SPOOL_OPEN;

    add_number(&next, is_message || (event->flags & EVENT_HAS_VALUE),
               is_message ? "priority" : "value", event->value);
    add_number(&next, event->kind == EVENT_CLAIM && event->value, "launch", event->value);
    add_number(&next, is_message || event->id, is_message ? "message" : "correlation", event->id);
    if (event_is_accumulated(event)) {
        add_number(&next, true, "turns", event->turns);
        add_word(&next, "accumulated", "a sum of turns, whose position is not real");
    } else if (event->flags & EVENT_IN_CYCLES) {
        add_number(&next, event->cycles, "cycles", event->cycles);
    }
    add_number(&next, event_bytes(event), "bytes", event->bytes);
    add_number(&next, event->flags & EVENT_HAS_CHANNEL, "channel", event->channel);
    add_number(&next, event->nested_ns, "nested_ns", (uint64_t)event->nested_ns);
    add_number(&next, is_open && event->duration_ns, "age_ns", (uint64_t)event->duration_ns);
    add_number(&next, placed->place.block >= 0, "block", (uint64_t)placed->place.block);
    add_number(&next, placed->place.thread >= 0, "thread", (uint64_t)placed->place.thread);
    add_number(&next, placed->place.sm >= 0, "sm", (uint64_t)placed->place.sm);

    if (event->flags & EVENT_FAILED)
        *next++ = (struct export_argument){"failed", DETAIL_BOOL, true, NULL};
    if (event->kind == EVENT_LOG && event->value < LEVELS)
        add_word(&next, "level", level_words[event->value]);
    add_word(&next, "type", placed->site->type);
    add_word(&next, "direction", direction_words[placed->site->direction]);
    return (size_t)(next - out);
}
