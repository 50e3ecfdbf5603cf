/* Splits an entry of a Chrome trace into its fields. Nearly every entry is valid JSON without
 * escapes, and is scanned in place. Any other is read again by the slower, forgiving JSON reader.
 *
 * Each scan_ function returns what follows the thing scanned, or NULL. All stop at a zero byte, so
 * the input's padding keeps them within bounds. */
#include "import/trace_event/entry.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { USUAL_ENTRY_BYTES = 1 << 14, USUAL_DEPTH = 16 };

static inline enum field field_of_key(struct json_text key)
{
    return json_text_is(key, "ph")     ? FIELD_PHASE
           : json_text_is(key, "ts")   ? FIELD_START
           : json_text_is(key, "pid")  ? FIELD_PID
           : json_text_is(key, "tid")  ? FIELD_TID
           : json_text_is(key, "cat")  ? FIELD_CATEGORY
           : json_text_is(key, "name") ? FIELD_NAME
           : json_text_is(key, "dur")  ? FIELD_DURATION
           : json_text_is(key, "id")   ? FIELD_ID
           : json_text_is(key, "id2")  ? FIELD_ID
                                       : FIELD_OTHER;
}

static inline enum field field_of_argument(struct json_text key)
{
    return json_text_is(key, "correlation") ? FIELD_CORRELATION
           : json_text_is(key, "bytes")     ? FIELD_BYTES
           : json_text_is(key, "failed")    ? FIELD_FAILED
                                            : FIELD_OTHER;
}

static inline const char *scan_space(const char *next, uint64_t *lines)
{
    next += *next == ' ';
    while ((unsigned char)*next <= ' ') {
        if (*next == '\n')
            ++*lines;
        else if (*next != ' ' && *next != '\t' && *next != '\r')
            break;

        next++;
        while (!memcmp(next, "  ", 2))
            next += 2;
    }
    return next;
}

/* Returns the first quote, backslash or zero byte. */
static inline const char *find_string_end(const char *next)
{
#ifdef __SSE2__
    for (;; next += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)next);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        int found =
            _mm_movemask_epi8(_mm_or_si128(marks, _mm_cmpeq_epi8(bytes, _mm_setzero_si128())));
        if (found)
            return next + __builtin_ctz((unsigned)found);
    }
#else
    return next + strcspn(next, "\"\\");
#endif
}

static inline const char *scan_string(const char *quote, struct json_text *text)
{
    const char *end = find_string_end(quote + 1);
    *text = (struct json_text){quote + 1, (size_t)(end - quote - 1)};
    return *end == '"' ? end + 1 : NULL;
}

static inline const char *scan_word(const char *next, struct json_text *text)
{
    const char *end = next;
    while (*end >= '-' && *end <= '9' && *end != '/')
        end++;
    while ((*end >= 'a' && *end <= 'z') || (*end >= '0' && *end <= '9'))
        end++;
    *text = (struct json_text){next, (size_t)(end - next)};
    return json_word_is_sound(*text) ? end : NULL;
}

/* Scans from a key's opening quote to its value. */
static inline const char *scan_key(const char *next, struct json_text *key, uint64_t *lines)
{
    next = *next == '"' ? scan_string(next, key) : NULL;
    return next && *next == ':' ? scan_space(next + 1, lines) : NULL;
}

/* Scans from the end of a value to the next key or item, or to the closing bracket. */
static inline const char *scan_comma(const char *next, char bracket, uint64_t *lines)
{
    if (next && *next == ',')
        return scan_space(next + 1, lines);
    next = next ? scan_space(next, lines) : NULL;
    return next && *next == bracket ? next : NULL;
}

static const char *scan_container(const char *next, int depth, uint64_t *lines)
{
    char bracket = *next == '{' ? '}' : ']';
    struct json_text text;

    for (next = scan_space(next + 1, lines); next && *next != bracket;) {
        if (bracket == '}' && !(next = scan_key(next, &text, lines)))
            break;
        if (*next == '{' || *next == '[')
            next = depth < USUAL_DEPTH ? scan_container(next, depth + 1, lines) : NULL;
        else
            next = *next == '"' ? scan_string(next, &text) : scan_word(next, &text);
        next = scan_comma(next, bracket, lines);
    }
    return next ? next + 1 : NULL;
}

static inline const char *scan_value(const char *next, struct json_text *text, uint64_t *lines)
{
    if (*next == '"')
        return scan_string(next, text);
    if (*next != '{' && *next != '[')
        return scan_word(next, text);

    const char *end = scan_container(next, 0, lines);
    *text = (struct json_text){next, end ? (size_t)(end - next) : 0};
    return end;
}

static const char *scan_arguments(struct entry *entry, const char *next, uint64_t *lines)
{
    for (next = scan_space(next + 1, lines); next && *next != '}';) {
        struct json_text key;
        struct json_text value;
        if (!(next = scan_key(next, &key, lines)))
            break;

        bool is_string = *next == '"';
        next = scan_comma(scan_value(next, &value, lines), '}', lines);
        entry->fields[field_of_argument(key)] = value;
        entry->arguments[entry->argument_count] = (struct argument){key, value, is_string};
        entry->argument_count += entry->argument_count < ENTRY_MAX_ARGUMENTS;
    }
    return next ? next + 1 : NULL;
}

static const char *scan_entry(struct entry *entry, const char *next, uint64_t *lines)
{
    for (next = scan_space(next + 1, lines); next && *next != '}';) {
        struct json_text key;
        if (!(next = scan_key(next, &key, lines)))
            break;

        if (*next == '{' && json_text_is(key, "args"))
            next = scan_arguments(entry, next, lines);
        else
            next = scan_value(next, &entry->fields[field_of_key(key)], lines);
        next = scan_comma(next, '}', lines);
    }

    /* Unless a comma or bracket follows, the brace may be part of a name with bare quotes. */
    next = next ? scan_space(next + 1, lines) : NULL;
    return next && (*next == ',' || *next == ']') ? next : NULL;
}

static struct json_text text_of(const struct buffer *buffer)
{
    return (struct json_text){buffer_text(buffer), buffer->failed ? 0 : buffer->size};
}

static struct json_text copy_into(struct buffer *copy, struct json_text text)
{
    copy->size = 0;
    buffer_append(copy, text.bytes, text.size);
    return text_of(copy);
}

static void read_arguments(struct entry *entry, struct json_reader *json)
{
    while (json_next_member(json)) {
        struct buffer *copies = entry->argument_copies[entry->argument_count];
        struct argument *argument = &entry->arguments[entry->argument_count];
        entry->argument_count += entry->argument_count < ENTRY_MAX_ARGUMENTS;

        argument->key = copy_into(&copies[0], text_of(&json->key));
        argument->is_string = json_peek(json) == '"';
        json_read_text(json, &copies[1]);
        argument->value = text_of(&copies[1]);

        enum field field = field_of_argument(argument->key);
        if (field != FIELD_OTHER)
            entry->fields[field] = copy_into(&entry->field_copies[field], argument->value);
    }
}

static void read_forgivingly(struct entry *entry, struct json_reader *json)
{
    json_enter(json, '{');
    while (json_next_member(json)) {
        if (json_key_is(json, "args") && json_enter(json, '{')) {
            read_arguments(entry, json);
        } else {
            enum field field = field_of_key(text_of(&json->key));
            json_read_text(json, &entry->field_copies[field]);
            entry->fields[field] = text_of(&entry->field_copies[field]);
        }
    }
}

void entry_clear(struct entry *entry)
{
    for (int field = 0; field < FIELDS; field++)
        entry->fields[field].size = 0;
    entry->argument_count = 0;
}

bool entry_read(struct entry *entry, struct json_reader *json)
{
    struct input *input = json->input;
    entry_clear(entry);
    if (json_peek(json) != '{') {
        json_skip(json, false);
        return false;
    }

    input_have(input, USUAL_ENTRY_BYTES);
    uint64_t lines = 0;
    const char *end = scan_entry(entry, (const char *)input->next, &lines);
    if (LIKELY(end)) {
        input->next = (const uint8_t *)end;
        json->line += lines;
    } else {
        entry_clear(entry);
        read_forgivingly(entry, json);
    }
    return true;
}

void entry_free(struct entry *entry)
{
    for (int field = 0; field < FIELDS; field++)
        buffer_free(&entry->field_copies[field]);
    for (size_t i = 0; i < COUNT_OF(entry->argument_copies); i++) {
        buffer_free(&entry->argument_copies[i][0]);
        buffer_free(&entry->argument_copies[i][1]);
    }
}
