/* Mutations that know of numbers and parts, which changes to single bytes seldom get right. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "fuzz/fuzzer.h"

enum { LONGEST_COPY = 256 };

struct subject {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    size_t at;
    uint64_t *random;
};

static size_t below(struct subject *subject, size_t bound)
{
    return random_below(subject->random, bound);
}

static void replace(struct subject *subject, size_t end, const void *bytes, size_t size)
{
    size_t new_size = subject->size - (end - subject->at) + size;
    if (new_size > subject->capacity)
        return;

    memmove(subject->bytes + subject->at + size, subject->bytes + end, subject->size - end);
    memcpy(subject->bytes + subject->at, bytes, size);
    subject->size = new_size;
}

/* Next to a power of two, and as often as not one of the highest. */
static uint64_t edge(struct subject *subject)
{
    size_t bit = below(subject, 2) ? 59 + below(subject, 6) : below(subject, 65);
    return (bit < 64 ? UINT64_C(1) << bit : 0) + 1 - below(subject, 5);
}

static void change_byte(struct subject *subject)
{
    subject->bytes[subject->at] ^= (uint8_t)(1U << below(subject, 8));
}

static void change_varint(struct subject *subject)
{
    while (subject->at > 0 && subject->bytes[subject->at - 1] >= 0x80)
        subject->at--;
    size_t end = subject->at;
    while (end + 1 < subject->size && subject->bytes[end] >= 0x80)
        end++;

    uint8_t number[VARINT_MAX_BYTES];
    replace(subject, end + 1, number, (size_t)(varint_write(number, edge(subject)) - number));
}

/* JSON's times are in microseconds, so an edge of nanoseconds has three decimals. */
static void change_decimal(struct subject *subject)
{
    while (subject->at < subject->size && !isdigit(subject->bytes[subject->at]))
        subject->at++;
    size_t end = subject->at;
    while (end < subject->size && (isdigit(subject->bytes[end]) || subject->bytes[end] == '.'))
        end++;

    static const char *const endings[] = {"", "", "e-3", "e-3", ".5", "e300"};
    char number[48];
    int size =
        snprintf(number, sizeof number, "%s%llu%s", below(subject, 4) ? "" : "-",
                 (unsigned long long)edge(subject), endings[below(subject, COUNT_OF(endings))]);
    replace(subject, end, number, (size_t)size);
}

static size_t next_part(const struct subject *subject, size_t from)
{
    const uint8_t *mark =
        memmem(subject->bytes + from, subject->size - from, PART_MARK, strlen(PART_MARK));
    return mark ? (size_t)(mark - subject->bytes) : subject->size;
}

/* Moves on to a whole part if a short one is near, and returns where the stretch ends. */
static size_t choose_stretch(struct subject *subject)
{
    size_t start = next_part(subject, subject->at);
    size_t end = next_part(subject, MIN(start + 1, subject->size));
    if (start == end || end - subject->at > LONGEST_COPY)
        return subject->at + below(subject, MIN(subject->size - subject->at, LONGEST_COPY) + 1);

    subject->at = start;
    return end;
}

static void remove_stretch(struct subject *subject)
{
    replace(subject, choose_stretch(subject), "", 0);
}

static void repeat_stretch(struct subject *subject)
{
    size_t end = choose_stretch(subject);
    size_t size = end - subject->at;
    uint8_t copy[LONGEST_COPY];
    memcpy(copy, subject->bytes + subject->at, size);
    for (size_t times = 1 + below(subject, 4); times > 0; times--)
        replace(subject, subject->at, copy, size);
}

size_t mutate(uint8_t *bytes, size_t size, size_t capacity, uint64_t *random)
{
    static void (*const changes[])(struct subject *) = {
        change_byte,    change_varint,  change_varint, change_decimal,
        change_decimal, remove_stretch, repeat_stretch};

    struct subject subject = {bytes, size, capacity, random_below(random, size), random};
    if (size)
        changes[below(&subject, COUNT_OF(changes))](&subject);
    return subject.size;
}
