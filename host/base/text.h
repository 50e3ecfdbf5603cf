/* Makes users' text valid and safe to show, and converts numbers to and from text. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/buffer.h"
#include "base/table.h"

/* Longer names are cut. */
enum { NAME_MAX_BYTES = 16384 };

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* The length of the well-formed UTF-8 character at `text`, or 0 if there is none. */
size_t utf8_length(const char *text, size_t size);

/* Returns the code point of a well-formed character. */
uint32_t utf8_read(const char *character, size_t length);

/* Whether a terminal would act on this well-formed character, or hide it, rather than show it.
 * That includes the characters that change the direction of the text after them. */
bool utf8_is_control(const char *character, size_t length);

/* Encodes the code point in up to four bytes, and returns how many. */
size_t utf8_write(char *out, uint32_t code_point);

/* Appends the text, with U+FFFD for each byte that is zero or is not well-formed UTF-8. */
void utf8_append_valid(struct buffer *out, const char *text, size_t size);

/* Returns the pool's one copy of the text, with what is not UTF-8 replaced, so that names can be
 * compared as pointers. NULL gives NULL; so does running out of memory. */
const char *text_intern_sized(struct table *pool, const char *text, size_t size);
const char *text_intern(struct table *pool, const char *text);

/* Copies as much as fits, with control characters and broken UTF-8 spelled as \xNN. */
void text_for_terminal(char *out, size_t out_size, const char *text);

/* Ignores the case of letters. */
bool text_ends_with(const char *text, const char *ending);

/* Returns an environment variable's value, or NULL if it is unset or empty. */
const char *text_of_variable(const char *name);

/* Hashes the texts together. NULL counts as "", and only the first `max_bytes` of each count. */
uint64_t text_hash_all(const char *const *texts, size_t count, size_t max_bytes);

static inline const char *text_or_empty(const char *text)
{
    return text ? text : "";
}

/* Returns the ending of an English noun that is counted. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* As strcmp, with NULL first. */
int text_compare(const char *a, const char *b);

/* Returned by value, for use as a printf argument: `text_of_ns(1500).text` is "1.50 us". */
struct short_text {
    char text[32];
};

struct short_text text_of_ns(double ns);
struct short_text text_of_bytes(double bytes);
struct short_text text_of_flops(double flops);
struct short_text text_of_count(uint64_t count);

/* Uses a decimal point whatever the job's locale, and enough digits to read back the same. */
struct short_text text_of_double(double value);
/* Both return false for other text. A whole number is decimal or 0x, and may have spaces around. */
bool text_to_whole(const char *text, uint64_t *value);
bool text_to_double(const char *text, double *value);

#endif
