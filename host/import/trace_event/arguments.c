/* Looks up the "args" of a Chrome trace's entry, and packs them as an event's details. */
#include <stdio.h>

#include "base/text.h"
#include "event/details.h"
#include "import/trace_event/entry.h"

enum { SHORT_LIST_BYTES = 128, NUMBER_BYTES = 40 };

struct json_text entry_argument(const struct entry *entry, const char *key)
{
    size_t size = strlen(key);
    for (size_t i = 0; i < entry->argument_count; i++) {
        const struct argument *argument = &entry->arguments[i];
        if (argument->key.size == size && !memcmp(argument->key.bytes, key, size))
            return argument->value;
    }
    return (struct json_text){0};
}

void entry_put_integer(const struct entry *entry, const char *key, struct buffer *details)
{
    int64_t value;
    if (json_text_scaled(entry_argument(entry, key), 0, &value))
        details_put(details, DETAIL_INT, key, (uint64_t)value, NULL);
}

static void put_word(struct buffer *details, const char *key, struct json_text value)
{
    char word[NUMBER_BYTES];
    json_text_copy(word, sizeof word, value);
    int64_t integer;
    uint64_t bits;
    double real;

    if (!strcmp(word, "true") || !strcmp(word, "false")) {
        details_put(details, DETAIL_BOOL, key, *word == 't', NULL);
    } else if (!strpbrk(word, ".eE") && json_text_scaled(value, 0, &integer)) {
        details_put(details, DETAIL_INT, key, (uint64_t)integer, NULL);
    } else if (text_to_whole(word, &bits)) {
        details_put(details, DETAIL_UINT, key, bits, NULL);
    } else if (value.size < sizeof word && text_to_double(word, &real)) {
        memcpy(&bits, &real, sizeof bits);
        details_put(details, DETAIL_DOUBLE, key, bits, NULL);
    }
}

/* Exports write these keys from the event and its site, so as details they would come twice. */
static bool is_in_event(const char *key)
{
    static const char *const keys[] = {"bytes", "correlation", "failed", "type", "direction"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!strcmp(key, keys[i]))
            return true;
    return false;
}

static bool is_list_of_inputs(const struct argument *argument)
{
    return json_text_is(argument->key, DETAIL_INPUT_DIMS) ||
           json_text_is(argument->key, DETAIL_INPUT_TYPES) ||
           json_text_is(argument->key, DETAIL_INPUT_VALUES);
}

/* Spaces the list as in "[[2, 3], []]", however the file was laid out. A long one ends in "...". */
static void put_inputs(const struct argument *argument, struct buffer *details)
{
    char key[DETAIL_KEY_BYTES];
    char text[DETAIL_STRING_BYTES + 1];
    size_t size = 0;
    size_t taken = 0;
    for (bool quoted = false;
         taken < argument->value.size && size + sizeof ", ..." < sizeof text;) {
        char byte = argument->value.bytes[taken++];
        quoted ^= byte == '"';
        if ((unsigned char)byte > ' ' || (quoted && byte == ' '))
            text[size++] = byte;
        if (byte == ',' && !quoted)
            text[size++] = ' ';
    }

    snprintf(text + size, sizeof text - size, "%s", taken < argument->value.size ? "..." : "");
    details_put_string(details, json_text_copy(key, sizeof key, argument->key), text);
}

void entry_put_inputs(const struct entry *entry, struct buffer *details)
{
    for (size_t i = 0; i < entry->argument_count; i++)
        if (is_list_of_inputs(&entry->arguments[i]))
            put_inputs(&entry->arguments[i], details);
}

void entry_put_allocation(const struct entry *entry, struct buffer *details)
{
    entry_put_integer(entry, DETAIL_DEVICE_TYPE, details);
    entry_put_integer(entry, DETAIL_DEVICE_ID, details);
    entry_put_integer(entry, DETAIL_TOTAL_ALLOCATED, details);
    entry_put_integer(entry, DETAIL_TOTAL_RESERVED, details);
}

void entry_put_arguments(const struct entry *entry, struct buffer *details)
{
    for (size_t i = 0; i < entry->argument_count; i++) {
        const struct argument *argument = &entry->arguments[i];
        struct json_text value = argument->value;
        char key[DETAIL_KEY_BYTES + 2];
        char text[DETAIL_STRING_BYTES + 2];
        if (is_in_event(json_text_copy(key, sizeof key, argument->key)))
            continue;

        bool is_short_list = value.size && value.size <= SHORT_LIST_BYTES && *value.bytes == '[';
        if (is_list_of_inputs(argument))
            put_inputs(argument, details);
        else if (argument->is_string || is_short_list)
            details_put_string(details, key, json_text_copy(text, sizeof text, value));
        else
            put_word(details, key, value);
    }
}
