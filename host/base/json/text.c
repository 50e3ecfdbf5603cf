/* Reads JSON numbers as scaled integers. Going through a double would lose nanoseconds. */
#include "base/json/text.h"

enum { SAFE_DIGITS = 19 /* fit in 64 bits */, MAX_EXPONENT = 100000 };

char *json_text_copy(char *out, size_t out_size, struct json_text text)
{
    size_t size = MIN(text.size, out_size - 1);
    if (size)
        memcpy(out, text.bytes, size);
    out[size] = '\0';
    return out;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* The fast path, for what profilers write: no sign, no exponent, and nothing to round. */
static bool read_plain(const char *next, const char *end, int scale, int64_t *value)
{
    const char *first = next;
    uint64_t digits = 0;
    for (; next < end && is_digit(*next); next++)
        digits = digits * 10 + (unsigned)(*next - '0');
    if (next == first || next - first + scale > SAFE_DIGITS)
        return false;

    if (next < end && *next == '.')
        for (next++; next < end && scale > 0 && is_digit(*next); next++, scale--)
            digits = digits * 10 + (unsigned)(*next - '0');
    for (; scale > 0; scale--)
        digits *= 10;
    if (next != end || digits > INT64_MAX)
        return false;

    *value = (int64_t)digits;
    return true;
}

/* Takes a sign if there is one, and returns whether it is a minus. */
static bool read_sign(const char **next, const char *end)
{
    bool signed_ = *next < end && (**next == '-' || **next == '+');
    return signed_ && *(*next)++ == '-';
}

/* Reads digits with an optional point, lowering *scale for each kept after the point and raising
 * it for each dropped before. Digits past the thirtieth cannot change a 64-bit result. */
static bool read_digits(const char **next, const char *end, uint128 *digits, long *scale)
{
    bool any = false;
    bool past_point = false;
    for (const uint128 max = (uint128)1 << 100; *next < end; ++*next) {
        if (**next == '.' && !past_point) {
            past_point = true;
        } else if (!is_digit(**next)) {
            break;
        } else if (*digits < max) {
            any = true;
            *digits = *digits * 10 + (unsigned)(**next - '0');
            *scale -= past_point;
        } else {
            *scale += !past_point;
        }
    }
    return any;
}

/* Returns false unless the rest is nothing, or an exponent. */
static bool read_exponent(const char *next, const char *end, long *scale)
{
    if (next == end)
        return true;
    if ((*next++ | 0x20) != 'e')
        return false;

    bool negative = read_sign(&next, end);
    const char *first = next;
    long exponent = 0;
    for (; next < end && is_digit(*next); next++)
        exponent = MIN(exponent * 10 + (*next - '0'), MAX_EXPONENT);
    *scale += negative ? -exponent : exponent;
    return next == end && next != first;
}

bool json_text_scaled(struct json_text text, int scale, int64_t *value)
{
    if (!text.size)
        return false;

    const char *next = text.bytes;
    const char *end = next + text.size;
    if (LIKELY(read_plain(next, end, scale, value)))
        return true;

    bool negative = read_sign(&next, end);
    uint128 digits = 0;
    long power = scale;
    if (!read_digits(&next, end, &digits, &power) || !read_exponent(next, end, &power))
        return false;

    for (; power > 0 && digits && digits <= INT64_MAX; power--)
        digits *= 10;
    for (; power < 0 && digits; power++)
        digits = (digits + (power == -1 ? 5 : 0)) / 10;
    if (digits > INT64_MAX)
        return false;

    *value = negative ? -(int64_t)digits : (int64_t)digits;
    return true;
}
