/* Pulls JSON from a stream, piece by piece, and forgives what profilers get wrong in writing it:
 * bare quotes, backslashes and control bytes in strings, inf and nan, missing values, stray commas,
 * and a missing end. */
#ifndef BASE_JSON_READER_H
#define BASE_JSON_READER_H

#include "base/io/input.h"
#include "base/json/text.h"

enum { JSON_MAX_DEPTH = 256 };

enum json_repair {
    JSON_BARE_MARK = 1, /* a quote or backslash that was not escaped */
    JSON_ODD_VALUE = 2  /* inf, nan, another bare word, or nothing */
};

struct json_reader {
    struct input *input;
    uint64_t line;
    bool ended;           /* the input stopped inside a value */
    const char *expected; /* set at a syntax error */
    unsigned repairs;     /* those made since the caller cleared it */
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

/* A member's value as text, cut if it is longer than a name, with a NUL after it. */
void json_read_text(struct json_reader *json, struct buffer *text);
void json_skip(struct json_reader *json, bool is_member);

static inline bool json_scaled_integer(const struct buffer *text, int scale, int64_t *value)
{
    return json_text_scaled((struct json_text){buffer_text(text), text->failed ? 0 : text->size},
                            scale, value);
}

/* After the document: reads the rest of the input, and fails if that or the document was bad. */
gt_status json_reader_finish(struct json_reader *json, bool allows_more);
void json_reader_free(struct json_reader *json);

#endif
