/* A streaming JSON reader that repairs what profilers write wrongly. Since they may leave quotes
 * unescaped, it looks ahead from each quote to judge whether that ends the string. */
#include "base/json/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* One byte more than a name may have is kept, to show that it was too long. */
enum { LOOKAHEAD_BYTES = 512, KEPT_BYTES = NAME_MAX_BYTES + 1, MAX_STRING_BYTES = 64 << 20 };

enum position { KEY, MEMBER, ITEM };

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
static bool quote_ends_member(const uint8_t *next, const uint8_t *end)
{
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

static bool quote_ends(struct input *input, enum position position)
{
    size_t at_hand = input_have(input, LOOKAHEAD_BYTES);
    const uint8_t *end = input->next + MIN(at_hand, LOOKAHEAD_BYTES);
    const uint8_t *next = past_space(input->next, end);
    if (position == MEMBER)
        return quote_ends_member(next, end);
    return position == KEY || next == end || strchr(",]", *next);
}

/* Whether a backslash is a string's last character, as in "C:\dir\", "pid": 1. Valid JSON cannot
 * have these bytes, so none is misread. */
static bool backslash_ends_member(struct input *input)
{
    if (input_have(input, LOOKAHEAD_BYTES) < 3 || memcmp(input->next, "\\\",", 3) != 0)
        return false;

    const char *key = (const char *)past_space(input->next + 3, input->end);
    size_t length = *key == '"' ? strspn(key + 1, "abcdefghijklmnopqrstuvwxyz") : 0;
    return length && !strncmp(key + 1 + length, "\":", 2);
}

static void keep(struct buffer *text, const void *bytes, size_t size)
{
    buffer_append(text, bytes, MIN(size, KEPT_BYTES - text->size));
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

/* JSON escapes a character above U+FFFF as two halves. Returns U+FFFD if these are not a pair. */
static uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    return low >> 10 == 0xdc00 >> 10 ? 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)) : 0xfffd;
}

/* A backslash that starts no escape, as in a Windows path, stands for itself. */
static void read_escape(struct json_reader *json, struct buffer *text)
{
    struct input *input = json->input;
    static const char escapes[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";

    uint32_t unit;
    uint32_t low;
    if (read_unicode_escape(input, &unit)) {
        if (unit >> 10 == 0xd800 >> 10 && read_unicode_escape(input, &low))
            unit = join_surrogates(unit, low);
        char encoded[4];
        keep(text, encoded, utf8_write(encoded, unit ? unit : 0xfffd));
        return;
    }

    bool may_escape = !backslash_ends_member(input) && input->next[1];
    const char *escape = may_escape ? strchr(escapes, input->next[1]) : NULL;
    json->repairs |= escape ? 0 : JSON_BARE_MARK;
    keep(text, escape ? &meanings[escape - escapes] : "\\", 1);
    input->next += escape ? 2 : 1;
}

static void read_string(struct json_reader *json, struct buffer *text, enum position position)
{
    struct input *input = json->input;
    uint64_t size = 0;
    for (input->next++; input_have(input, 1); size++) {
        const uint8_t *stop = input->next;
        while (stop < input->end && *stop != '"' && *stop != '\\')
            stop++;
        keep(text, input->next, (size_t)(stop - input->next));
        size += (size_t)(stop - input->next);
        input->next = stop;

        if (size > MAX_STRING_BYTES) {
            json->expected = "a string no longer than 64 MiB";
            return;
        }
        if (stop == input->end)
            continue;
        if (*stop == '\\') {
            read_escape(json, text);
            continue;
        }

        input->next++;
        if (quote_ends(input, position))
            return;
        json->repairs |= JSON_BARE_MARK;
        keep(text, "\"", 1);
    }
    json->ended = true;
}

/* The punctuation is allowed because Windows prints numbers such as 1.#INF and -nan(ind). */
static bool is_word_byte(int byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           (byte && strchr("-+.#()_", byte));
}

static void read_word(struct json_reader *json, struct buffer *text)
{
    struct input *input = json->input;
    size_t at_hand = input_have(input, LOOKAHEAD_BYTES);
    size_t length = 0;
    while (length < at_hand && is_word_byte(input->next[length]))
        length++;

    if (length == 0 && *input->next != ',' && *input->next != '}')
        fail(json, "a value");
    else if (!json_word_is_sound((struct json_text){(const char *)input->next, length}))
        json->repairs |= JSON_ODD_VALUE;
    keep(text, input->next, length);
    input->next += length;
}

static void read_scalar(struct json_reader *json, struct buffer *text, enum position position)
{
    if (json_peek(json) == '"')
        read_string(json, text, position);
    else if (!json->expected)
        read_word(json, text);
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

    json->key.size = 0;
    read_scalar(json, &json->key, KEY);
    buffer_terminate(&json->key);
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

/* Reads any value as text. A container loses its white space and the quotes of its strings. */
static void read_value(struct json_reader *json, struct buffer *text, bool is_member)
{
    bool in_object[JSON_MAX_DEPTH + 1] = {is_member};
    size_t depth = 0;
    text->size = 0;

    do {
        int next = json_peek(json);
        bool opens = next == '{' || next == '[';
        if (!opens) {
            read_scalar(json, text, in_object[depth] ? MEMBER : ITEM);
        } else if (depth == JSON_MAX_DEPTH) {
            fail(json, "nesting no deeper than 256");
        } else {
            keep(text, json->input->next++, 1);
            in_object[++depth] = next == '{';
        }

        while (depth > 0 && !(in_object[depth] ? json_next_member(json) : json_next_item(json))) {
            keep(text, in_object[depth--] ? "}" : "]", 1);
            opens = false;
        }
        keep(text, ",", depth > 0 && !opens);
        if (depth > 0 && in_object[depth]) {
            keep(text, json->key.bytes, json->key.size);
            keep(text, ":", 1);
        }
    } while (depth > 0);
    buffer_terminate(text);
}

void json_read_text(struct json_reader *json, struct buffer *text)
{
    read_value(json, text, true);
}

void json_skip(struct json_reader *json, bool is_member)
{
    read_value(json, &json->value, is_member);
}

const char *json_read_value(struct json_reader *json)
{
    read_value(json, &json->value, true);
    return buffer_text(&json->value);
}

bool json_read_scaled(struct json_reader *json, int scale, int64_t *value)
{
    const char *text = json_read_value(json);
    return json_text_scaled((struct json_text){text, json->value.failed ? 0 : json->value.size},
                            scale, value);
}

bool json_enter_item(struct json_reader *json)
{
    if (json_enter(json, '{'))
        return true;
    json_skip(json, false);
    return false;
}

gt_status json_reader_finish(struct json_reader *json, bool allows_more)
{
    if (json_peek(json) && !allows_more)
        json->expected = "the end of the file";
    input_check_rest(json->input);
    if (json->input->status != GT_OK)
        return json->input->status;
    if (json->expected)
        return FAIL(GT_ERROR_FORMAT, "%s: line %" PRIu64 ": not JSON: expected %s",
                    json->input->path, json->line, json->expected);
    return GT_OK;
}

void json_reader_free(struct json_reader *json)
{
    buffer_free(&json->key);
    buffer_free(&json->value);
}
