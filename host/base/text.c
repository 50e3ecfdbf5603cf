/* Validates UTF-8, interns names, and formats and parses numbers whatever the locale. */
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t utf8_length(const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;

    size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || length > size)
        return 0;

    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;

    uint32_t code_point = utf8_read(text, length);
    static const uint32_t min[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code_point >= 0xd800 && code_point < 0xe000;
    return code_point < min[length] || code_point > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_write(char *out, uint32_t code_point)
{
    size_t length = 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code_point >>= 6)
        out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(length == 1 ? code_point : (0xff00U >> length | code_point));
    return length;
}

void utf8_append_valid(struct buffer *out, const char *text, size_t size)
{
    size_t start = 0;
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        length = text[at] ? utf8_length(text + at, size - at) : 0;
        if (!length) {
            buffer_append(out, text + start, at - start);
            buffer_append(out, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
            start = at + 1;
        }
    }
    if (start < size)
        buffer_append(out, text + start, size - start);
}

const char *text_intern_sized(struct table *pool, const char *text, size_t size)
{
    if (!text)
        return NULL;

    size = MIN(size, NAME_MAX_BYTES);
    uint32_t known = table_find(pool, text, size);
    if (known != NONE)
        return table_row(pool, known);

    struct buffer clean = {0};
    buffer_reserve(&clean, size);
    utf8_append_valid(&clean, text, size);
    uint32_t added =
        clean.failed ? NONE : table_intern(pool, clean.bytes, clean.size, clean.size + 1);
    buffer_free(&clean);
    return table_row(pool, added);
}

const char *text_intern(struct table *pool, const char *text)
{
    return text ? text_intern_sized(pool, text, strlen(text)) : NULL;
}

uint32_t utf8_read(const char *character, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)character;
    uint32_t code_point = bytes[0] & (length == 1 ? 0x7fU : 0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        code_point = code_point << 6 | (bytes[i] & 0x3f);
    return code_point;
}

/* The joiners U+200C and U+200D and the variation selectors are not listed, since ordinary Persian,
 * Indic and emoji text needs them. */
bool utf8_is_control(const char *character, size_t length)
{
    static const struct {
        uint32_t first;
        uint32_t last;
    } ranges[] = {
        {0x80, 0x9f},       /* C1 controls */
        {0xad, 0xad},       /* soft hyphen */
        {0x61c, 0x61c},     /* Arabic letter mark */
        {0x180e, 0x180e},   /* Mongolian vowel separator */
        {0x200b, 0x200b},   /* zero-width space */
        {0x200e, 0x200f},   /* left-to-right and right-to-left marks */
        {0x2028, 0x202e},   /* line and paragraph separators, embeddings and overrides */
        {0x2060, 0x206f},   /* word joiner, invisible operators, isolates, and shaping controls */
        {0xfeff, 0xfeff},   /* zero-width no-break space */
        {0xfff9, 0xfffb},   /* interlinear annotation */
        {0xe0000, 0xe007f}, /* tags, an invisible copy of ASCII */
    };

    if (length == 1)
        return (unsigned char)*character < 0x20 || *character == 0x7f;

    uint32_t code_point = utf8_read(character, length);
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code_point >= ranges[i].first && code_point <= ranges[i].last)
            return true;
    return false;
}

void text_for_terminal(char *out, size_t out_size, const char *text)
{
    size_t used = 0;
    for (size_t left = strlen(text); left > 0 && used + 4 < out_size;) {
        size_t length = utf8_length(text, left);
        if (length && !utf8_is_control(text, length)) {
            memcpy(out + used, text, length);
            used += length;
        } else {
            used += (size_t)snprintf(out + used, 5, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
        text += length;
        left -= length;
    }
    out[used] = '\0';
}

bool text_ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && !strcasecmp(text + length - strlen(ending), ending);
}

const char *text_of_variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

uint64_t text_hash_all(const char *const *texts, size_t count, size_t max_bytes)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash * 0x9e3779b97f4a7c15U +
               hash_bytes(texts[i], texts[i] ? strnlen(texts[i], max_bytes) : 0);
    return hash;
}

int text_compare(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

/* Three significant digits, in the largest of the units (each 1000 of the last) that fits. */
static struct short_text in_units(double value, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; unit + 1 < unit_count && value >= 999.5; unit++)
        value /= 1000;

    struct short_text result;
    int decimals = unit == 0 ? 0 : (value < 99.95) + (value < 9.995);
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct short_text text_of_ns(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return in_units(ns, units, COUNT_OF(units));
}

struct short_text text_of_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    return in_units(bytes, units, COUNT_OF(units));
}

struct short_text text_of_flops(double flops)
{
    static const char *const units[] = {"FLOP",  "kFLOP", "MFLOP", "GFLOP",
                                        "TFLOP", "PFLOP", "EFLOP"};
    return in_units(flops, units, COUNT_OF(units));
}

struct short_text text_of_count(uint64_t count)
{
    char digits[24];
    int left = snprintf(digits, sizeof digits, "%" PRIu64, count);

    struct short_text result = {0};
    char *out = result.text;
    for (const char *digit = digits; *digit; digit++) {
        *out++ = *digit;
        left--;
        if (left > 0 && left % 3 == 0)
            *out++ = ',';
    }
    return result;
}

/* glibc hands out one static object for the "C" locale, so this allocates nothing. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t before)
{
    locale_t entered = uselocale(before);
    if (entered != before)
        freelocale(entered);
}

struct short_text text_of_double(double value)
{
    struct short_text result;
    locale_t before = enter_c_locale();
    snprintf(result.text, sizeof result.text, "%.15g", value);
    if (strtod(result.text, NULL) != value)
        snprintf(result.text, sizeof result.text, "%.17g", value);
    leave_c_locale(before);
    return result;
}

bool text_to_whole(const char *text, uint64_t *value)
{
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);

    char *end;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return *text >= '0' && *text <= '9' && !errno && !end[strspn(end, spaces)];
}

bool text_to_double(const char *text, double *value)
{
    char *end;
    locale_t before = enter_c_locale();
    *value = strtod(text, &end);
    leave_c_locale(before);
    return end != text && !*end && isfinite(*value);
}
