/* Pulls JSON from a stream, piece by piece, and forgives what profilers get wrong in writing it:
 * bare quotes and control bytes in strings, inf and nan, stray commas, and a missing end. */
#ifndef FORMAT_JSON_READER_H
#define FORMAT_JSON_READER_H

#include "format/input.h"

struct json_reader {
    struct input *input;
    uint64_t line;
    bool ended;           /* the input stopped inside a value */
    const char *expected; /* set at a syntax error */
    struct buffer key;    /* of the current member, with a NUL after it */
    struct buffer skipped;
};

/* The next byte that is not white space; 0 at the end or after an error. */
int json_peek(struct json_reader *json);

/* Steps into an object or array if that is what comes next. */
bool json_enter(struct json_reader *json, char bracket);

/* These step to the next value, or out of the container and return false. */
bool json_next_member(struct json_reader *json);
bool json_next_item(struct json_reader *json);

bool json_key_is(const struct json_reader *json, const char *key);

/* A member's string or number as text, with a NUL after it. Any other value gives empty text. */
void json_read_text(struct json_reader *json, struct buffer *text);
void json_skip(struct json_reader *json, bool is_member);

/* A decimal number times 10 to the `scale`, exactly, rounded to the nearest integer. */
bool json_scaled_integer(const struct buffer *text, int scale, int64_t *value);

void json_reader_free(struct json_reader *json);

#endif
