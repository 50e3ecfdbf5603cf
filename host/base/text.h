/* Users' text, made valid and safe to show, and numbers made readable. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/table.h"

/* Longer names are cut. */
enum { NAME_MAX_BYTES = 16384 };

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* The length of the well-formed UTF-8 character at `text`, or 0 if there is none. */
size_t utf8_length(const char *text, size_t size);

/* Of a well-formed character: whether a terminal would act on it rather than show it. */
bool utf8_is_control(const char *character);

/* Writes up to four bytes, and returns how many. */
size_t utf8_write(char *out, uint32_t code_point);

/* Returns the pool's one copy of the text, with what is not UTF-8 replaced, so that names can be
 * compared as pointers. NULL gives NULL; so does running out of memory. */
const char *text_intern_sized(struct table *pool, const char *text, size_t size);
const char *text_intern(struct table *pool, const char *text);

/* Copies as much as fits, with control characters and broken UTF-8 spelled as \xNN. */
void text_for_terminal(char *out, size_t out_size, const char *text);

/* Whatever the case. */
bool text_ends_with(const char *text, const char *ending);

/* From the environment. NULL if it is empty, as if unset. */
const char *text_of_variable(const char *name);

/* Of the texts together. NULL is as "", and only the first `most_bytes` of each count. */
uint64_t text_hash_all(const char *const *texts, size_t count, size_t most_bytes);

/* As strcmp, with NULL first. */
int text_compare(const char *a, const char *b);

/* Returned by value, for use as a printf argument: `text_of_ns(1500).text` is "1.50 us". */
struct short_text {
    char text[32];
};

struct short_text text_of_ns(double ns);
struct short_text text_of_bytes(double bytes);
struct short_text text_of_count(uint64_t count);

/* With a point whatever the job's locale, and enough digits to read back the same. */
struct short_text text_of_double(double value);
/* Decimal, or hexadecimal after 0x, with any spaces around it. */
bool text_to_whole(const char *text, uint64_t *value);
bool text_to_double(const char *text, double *value);

#endif
