/* Refers to a piece of JSON text without copying it, and reads exact numbers from one. */
#ifndef BASE_JSON_TEXT_H
#define BASE_JSON_TEXT_H

#include <string.h>

#include "base/macros.h"

/* The bytes have no NUL after them. All zeros stands for a value that is absent. */
struct json_text {
    const char *bytes;
    size_t size;
};

/* With a literal, this compiles to a few comparisons of words. */
static inline bool json_text_is(struct json_text text, const char *word)
{
    return text.size == strlen(word) && (!text.size || !memcmp(text.bytes, word, strlen(word)));
}

/* Whether a value without quotes looks like one that JSON allows. */
static inline bool json_word_is_sound(struct json_text word)
{
    return (word.size && word.bytes[word.size - 1] >= '0' && word.bytes[word.size - 1] <= '9') ||
           json_text_is(word, "true") || json_text_is(word, "false") || json_text_is(word, "null");
}

/* Copies as much as fits, with a NUL after it, and returns `out`. */
char *json_text_copy(char *out, size_t out_size, struct json_text text);

/* Sets *value to a decimal number times 10 to the `scale`, rounded to the nearest integer. Returns
 * false if the text is no number, or the result does not fit. */
bool json_text_scaled(struct json_text text, int scale, int64_t *value);

static inline int64_t json_integer_or(struct json_text text, int64_t otherwise)
{
    int64_t value;
    return text.size && json_text_scaled(text, 0, &value) ? value : otherwise;
}

#endif
