/* Turns an event's fields into the arguments of an exported slice, and back again. */
#include "export/timeline/arguments.h"

#include "event/words.h"

enum {
    MESSAGES = 1 << EVENT_SEND | 1 << EVENT_RECEIVE | 1 << EVENT_DELIVERY,
    NOT_MESSAGES = ~MESSAGES,
    ALL_KINDS = ~0
};

#define FIELD(key, member) key, FIELD_OF(struct event, member)

/* The keys are part of the export's format. A field that is 0 is left out, unless `always`. */
static const struct exported_field {
    const char *key;
    size_t offset;
    size_t size;
    int kinds;      /* a bit for each enum event_kind that has the argument */
    uint8_t flag;   /* the event must have this flag, if any; reading the argument sets it */
    uint8_t unless; /* the event must have none of these flags */
    bool always;
} fields[] = {
    {FIELD("value", value), NOT_MESSAGES, .flag = EVENT_HAS_VALUE, .always = true},
    {FIELD("priority", value), MESSAGES, .always = true},
    {FIELD("flops", value), .kinds = 1 << EVENT_SPAN, .flag = EVENT_HAS_FLOPS},
    {FIELD("launch", value), .kinds = 1 << EVENT_CLAIM},
    {FIELD("message", id), MESSAGES, .always = true},
    {FIELD("correlation", id), .kinds = NOT_MESSAGES},
    {FIELD("turns", turns), ALL_KINDS, .flag = EVENT_ACCUMULATED, .always = true},
    {FIELD("cycles", cycles), ALL_KINDS, .flag = EVENT_IN_CYCLES, .unless = EVENT_ACCUMULATED},
    {FIELD("bytes", bytes), ALL_KINDS, .unless = EVENT_IN_CYCLES | EVENT_ACCUMULATED},
    {FIELD("channel", channel), ALL_KINDS, .flag = EVENT_HAS_CHANNEL, .always = true},
    {FIELD("nested_ns", nested_ns), .kinds = ALL_KINDS},
};

_Static_assert(COUNT_OF(fields) + 9 <= EXPORT_MAX_ARGUMENTS, "export_arguments adds nine more");

const char *export_category(const struct site *site)
{
    return site->group && site->origin != ORIGIN_DEVICE ? site->group : origin_words[site->origin];
}

static struct reader text_of(const char *text)
{
    return (struct reader){(const uint8_t *)text, strlen(text), false};
}

static void add_number(struct detail **next, bool applies, const char *key, uint64_t value)
{
    if (applies)
        *(*next)++ = (struct detail){DETAIL_UINT, text_of(key), .bits = value};
}

static void add_word(struct detail **next, const char *key, const char *word)
{
    if (word)
        *(*next)++ = (struct detail){DETAIL_STRING, text_of(key), .string = text_of(word)};
}

size_t export_arguments(const struct placed *placed, struct detail out[EXPORT_MAX_ARGUMENTS])
{
    const struct event *event = placed->event;
    struct detail *next = out;
    UNROLL_FIELDS
    for (size_t row = 0; row < COUNT_OF(fields); row++) {
        const struct exported_field *field = &fields[row];
        uint64_t value = field_get(event, field->offset, field->size);
        bool applies = (field->kinds & 1 << event->kind) &&
                       (event->flags & (field->flag | field->unless)) == field->flag;
        add_number(&next, applies && (value || field->always), field->key, value);
    }

    bool is_open = placed->key->duration_ns == SPOOL_OPEN;
    if (event_is_accumulated(event))
        add_word(&next, "accumulated", "a sum of turns, whose position is not real");
    add_number(&next, is_open && event->duration_ns, "age_ns", (uint64_t)event->duration_ns);
    add_number(&next, placed->place.block >= 0, "block", (uint64_t)placed->place.block);
    add_number(&next, placed->place.thread >= 0, "thread", (uint64_t)placed->place.thread);
    add_number(&next, placed->place.sm >= 0, "sm", (uint64_t)placed->place.sm);

    if (event->flags & EVENT_FAILED)
        *next++ = (struct detail){DETAIL_BOOL, text_of("failed"), .bits = true};
    if (event->kind == EVENT_LOG && event->value < LEVELS)
        add_word(&next, "level", level_words[event->value]);
    add_word(&next, "type", placed->site->type);
    add_word(&next, "direction", direction_words[placed->site->direction]);
    return (size_t)(next - out);
}

void export_argument_read(struct event *event, const char *key, uint64_t value)
{
    for (const struct exported_field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (!strcmp(key, field->key)) {
            field_set(event, field->offset, field->size, value);
            event->flags |= field->flag;
            return;
        }
    }
}
