/* The streaming JSON reader. */
#include "format/json_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_DEPTH = 256, LOOKAHEAD_BYTES = 512, MAX_TEXT_BYTES = NAME_MAX_BYTES };

static bool is_space(int byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

int json_peek(struct json_reader *json)
{
    struct input *input = json->input;
    for (; !json->expected && input_have(input, 1); input->next++) {
        if (!is_space(*input->next)) {
            if (!*input->next) /* as a crash can leave at a file's end */
                break;
            return *input->next;
        }
        json->line += *input->next == '\n';
    }
    return 0;
}

static bool fail(struct json_reader *json, const char *expected)
{
    if (json_peek(json))
        json->expected = expected;
    else
        json->ended = true;
    return false;
}

bool json_enter(struct json_reader *json, char bracket)
{
    bool there = json_peek(json) == bracket;
    json->input->next += there;
    return there;
}

static const uint8_t *past_space(const uint8_t *next, const uint8_t *end)
{
    while (next < end && is_space(*next))
        next++;
    return next;
}

/* After the quote that ends a member's value comes the object's end, or a comma and a key. What
 * cannot be told within the lookahead is taken to be well formed. */
static bool quote_ends_member(struct input *input)
{
    size_t at_hand = input_have(input, LOOKAHEAD_BYTES);
    const uint8_t *end = input->next + MIN(at_hand, LOOKAHEAD_BYTES);
    const uint8_t *next = past_space(input->next, end);
    if (next == end || !*next)
        return true;

    uint8_t mark = *next;
    next = past_space(next + 1, end);
    if (mark == '}')
        return next == end || strchr(",}]{", *next);
    if (mark != ',')
        return false;
    if (next == end || *next != '"')
        return next == end || *next == '}' || !*next;

    for (next++; next < end && *next != '"'; next++)
        next += *next == '\\' && next + 1 < end;
    next = next < end ? past_space(next + 1, end) : end;
    return next == end || *next == ':';
}

static void keep(struct buffer *text, const void *bytes, size_t size)
{
    buffer_append(text, bytes, MIN(size, MAX_TEXT_BYTES - text->size));
}

static bool read_unicode_escape(struct input *input, uint32_t *unit)
{
    if (input_have(input, 6) < 6 || memcmp(input->next, "\\u", 2) != 0)
        return false;

    char digits[5] = {0};
    memcpy(digits, input->next + 2, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4)
        return false;

    *unit = (uint32_t)strtoul(digits, NULL, 16);
    input->next += 6;
    return true;
}

/* A backslash that starts no escape, as in a Windows path, stands for itself. */
static void read_escape(struct input *input, struct buffer *text)
{
    static const char escapes[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";

    uint32_t unit;
    uint32_t low;
    if (read_unicode_escape(input, &unit)) {
        if (unit >> 10 == 0xd800 >> 10 && read_unicode_escape(input, &low))
            unit = utf16_join(unit, low);
        char encoded[4];
        keep(text, encoded, utf8_write(encoded, unit ? unit : 0xfffd));
        return;
    }

    const char *escape =
        input_have(input, 2) >= 2 && input->next[1] ? strchr(escapes, input->next[1]) : NULL;
    keep(text, escape ? &meanings[escape - escapes] : "\\", 1);
    input->next += escape ? 2 : 1;
}

static void read_string(struct json_reader *json, struct buffer *text, bool is_member)
{
    struct input *input = json->input;
    for (input->next++; input_have(input, 1);) {
        const uint8_t *stop = input->next;
        while (stop < input->end && *stop != '"' && *stop != '\\')
            stop++;
        keep(text, input->next, (size_t)(stop - input->next));
        input->next = stop;

        if (stop == input->end)
            continue;
        if (*stop == '\\') {
            read_escape(input, text);
            continue;
        }

        input->next++;
        if (!is_member || quote_ends_member(input))
            return;
        keep(text, "\"", 1);
    }
    json->ended = true;
}

static bool is_word_byte(int byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '-' || byte == '+' || byte == '.';
}

static void read_word(struct json_reader *json, struct buffer *text)
{
    struct input *input = json->input;
    size_t at_hand = input_have(input, LOOKAHEAD_BYTES);
    size_t length = 0;
    while (length < at_hand && is_word_byte(input->next[length]))
        length++;

    if (length == 0)
        fail(json, "a value");
    keep(text, input->next, length);
    input->next += length;
}

static void read_scalar(struct json_reader *json, struct buffer *text, bool is_member)
{
    text->size = 0;
    if (json_peek(json) == '"')
        read_string(json, text, is_member);
    else if (!json->expected)
        read_word(json, text);
    buffer_terminate(text);
}

static bool next_before(struct json_reader *json, char bracket, const char *expected)
{
    while (json_enter(json, ','))
        continue;
    if (json_enter(json, bracket))
        return false;

    int next = json_peek(json);
    bool fits = bracket == '}' ? next == '"' : next && next != '}' && next != ':';
    return fits || fail(json, expected);
}

bool json_next_member(struct json_reader *json)
{
    if (!next_before(json, '}', "a key in quotes, or }"))
        return false;

    read_scalar(json, &json->key, false);
    return json_enter(json, ':') || fail(json, "a colon");
}

bool json_next_item(struct json_reader *json)
{
    return next_before(json, ']', "a value, or ]");
}

bool json_key_is(const struct json_reader *json, const char *key)
{
    return !strcmp(buffer_text(&json->key), key);
}

void json_skip(struct json_reader *json, bool is_member)
{
    bool in_object[MAX_DEPTH + 1] = {is_member};
    size_t depth = 0;

    do {
        int next = json_peek(json);
        if (next != '{' && next != '[') {
            read_scalar(json, &json->skipped, in_object[depth]);
        } else if (depth == MAX_DEPTH) {
            fail(json, "nesting no deeper than 256");
        } else {
            json->input->next++;
            in_object[++depth] = next == '{';
        }

        while (depth > 0 && !(in_object[depth] ? json_next_member(json) : json_next_item(json)))
            depth--;
    } while (depth > 0);
}

void json_read_text(struct json_reader *json, struct buffer *text)
{
    int next = json_peek(json);
    if (next != '{' && next != '[') {
        read_scalar(json, text, true);
        return;
    }

    json_skip(json, true);
    text->size = 0;
    buffer_terminate(text);
}

/* Reads digits with an optional point, lowering *scale for each kept after the point and raising
 * it for each dropped before. Digits past the thirtieth cannot change a 64-bit result. */
static bool read_digits(const char **text, uint128 *digits, long *scale)
{
    bool any = false;
    bool past_point = false;
    for (const uint128 most = (uint128)1 << 100;; ++*text) {
        char byte = **text;
        if (byte == '.' && !past_point) {
            past_point = true;
        } else if (byte < '0' || byte > '9') {
            return any;
        } else if (*digits < most) {
            any = true;
            *digits = *digits * 10 + (unsigned)(byte - '0');
            *scale -= past_point;
        } else {
            *scale += !past_point;
        }
    }
}

bool json_scaled_integer(const struct buffer *text, int scale, int64_t *value)
{
    const char *next = buffer_text(text);
    bool negative = *next == '-';
    next += negative || *next == '+';

    uint128 digits = 0;
    long power = scale;
    if (!read_digits(&next, &digits, &power))
        return false;

    if (*next == 'e' || *next == 'E') {
        char *end;
        long exponent = strtol(next + 1, &end, 10);
        power += CLAMP(exponent, -100000, 100000);
        next = end == next + 1 ? next : end;
    }

    for (; power > 0 && digits && digits <= INT64_MAX; power--)
        digits *= 10;
    for (; power < 0 && digits; power++)
        digits = (digits + (power == -1 ? 5 : 0)) / 10;
    if (*next || digits > INT64_MAX)
        return false;

    *value = negative ? -(int64_t)digits : (int64_t)digits;
    return true;
}

void json_reader_free(struct json_reader *json)
{
    buffer_free(&json->key);
    buffer_free(&json->skipped);
}
