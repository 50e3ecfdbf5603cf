/* Writes JSON to a stream as it is made. Integers keep all 64 bits, and any bytes make valid text.
 * `key` is NULL for an array's items and for the outermost value. */
#ifndef BASE_JSON_WRITER_H
#define BASE_JSON_WRITER_H

#include <stdio.h>

#include "base/macros.h"

struct json_writer {
    FILE *out;
    int depth;
    bool has_items;
};

/* Values at the top two levels get a line each. */
void json_open(struct json_writer *json, const char *key, char bracket);
void json_close(struct json_writer *json, char bracket);

/* A NULL string is left out, key and all. */
void json_string(struct json_writer *json, const char *key, const char *text);
void json_string_sized(struct json_writer *json, const char *key, const void *text, size_t size);
void json_int(struct json_writer *json, const char *key, int64_t value);
void json_uint(struct json_writer *json, const char *key, uint64_t value);
void json_bool(struct json_writer *json, const char *key, bool value);

/* JSON has no infinity or NaN, so those become strings. */
void json_double(struct json_writer *json, const char *key, double value);

/* Leaves out a negative value, which stands for no index, or for no measurement. */
void json_index(struct json_writer *json, const char *key, int64_t index);

/* Writes nanoseconds as microseconds with three decimals, which is exact. */
void json_microseconds(struct json_writer *json, const char *key, int64_t ns);

#endif
