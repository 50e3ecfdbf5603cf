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
    struct buffer value;  /* the last that was skipped, or read by json_read_value */
};

/* Returns the next byte that is not white space, without taking it; 0 at the end or an error. */
int json_peek(struct json_reader *json);

/* Steps into an object or array if that is what comes next. */
bool json_enter(struct json_reader *json, char bracket);
/* Steps into an array's next item if it is an object, and otherwise skips it and returns false. */
bool json_enter_item(struct json_reader *json);

/* These step to the next value, or out of the container and return false. */
bool json_next_member(struct json_reader *json);
bool json_next_item(struct json_reader *json);

bool json_key_is(const struct json_reader *json, const char *key);

/* Reads a member's value as text, cut a byte past NAME_MAX_BYTES, with a NUL after it. */
void json_read_text(struct json_reader *json, struct buffer *text);
void json_skip(struct json_reader *json, bool is_member);

/* As json_read_text, into the reader's own buffer. The text lasts until the next read or skip. */
const char *json_read_value(struct json_reader *json);

/* Reads a member's value, and converts it as json_text_scaled does. */
bool json_read_scaled(struct json_reader *json, int scale, int64_t *value);

/* After the document: reads the rest of the input, and fails if that or the document was bad. */
gt_status json_reader_finish(struct json_reader *json, bool allows_more);
void json_reader_free(struct json_reader *json);

#endif
