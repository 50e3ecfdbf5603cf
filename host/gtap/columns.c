/* Splits a column's numbers into low bytes and high parts to compress better, and rejoins them. */
#include "gtap/columns.h"

#include <string.h>

#include "gtap/format.h"

/* Below this, a number has one byte in each plane. */
enum { ONE_BYTE_EACH = 0x8000, STRETCH = 64 };

/* Writes each number's two low bytes to the planes. Returns the bitwise OR of the numbers. */
static uint64_t split(const uint64_t *restrict numbers, size_t count, uint8_t *restrict low,
                      uint8_t *restrict high)
{
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        low[i] = (uint8_t)numbers[i];
        high[i] = (uint8_t)(numbers[i] >> 8);
        all_bits |= numbers[i];
    }
    return all_bits;
}

void columns_put(struct column_writer *writer, enum gtap_column column, const uint64_t *numbers,
                 size_t count)
{
    struct buffer *planes = &writer->planes[(size_t)2 * column];
    uint8_t *low = count ? buffer_reserve(&planes[0], count) : NULL;
    uint8_t *high = low ? buffer_reserve(&planes[1], count * VARINT_MAX_BYTES) : NULL;
    if (!high)
        return;

    uint8_t *next = high;
    for (size_t done = 0; done < count; done += STRETCH) {
        size_t more = MIN(count - done, STRETCH);
        if (split(numbers + done, more, low + done, next) < ONE_BYTE_EACH)
            next += more;
        else
            for (size_t i = done; i < done + more; i++)
                next = varint_write(next, numbers[i] >> 8);
    }

    planes[0].size += count;
    planes[1].size += (size_t)(next - high);
    writer->size += count + (size_t)(next - high);
}

void columns_move(struct column_writer *writer, struct buffer *chunk)
{
    if (writer->size)
        buffer_reserve(chunk, writer->size + (size_t)GTAP_PLANES * 3 * VARINT_MAX_BYTES);
    for (size_t number = 0; number < GTAP_PLANES; number++) {
        struct buffer *plane = &writer->planes[number];
        if (plane->size) {
            buffer_put_uint(chunk, GTAP_PLANE);
            buffer_put_uint(chunk, 1 + plane->size);
            buffer_put_uint(chunk, number);
            buffer_append(chunk, plane->bytes, plane->size);
        }
        chunk->failed |= plane->failed;
        buffer_clear(plane);
    }
    writer->size = 0;
}

void columns_free(struct column_writer *writer)
{
    for (size_t number = 0; number < GTAP_PLANES; number++)
        buffer_free(&writer->planes[number]);
}

void columns_find(struct column_reader *reader, struct reader chunk)
{
    *reader = (struct column_reader){0};
    while (chunk.left > 0 && !chunk.failed) {
        uint64_t type = reader_uint(&chunk);
        struct reader item = reader_blob(&chunk);
        uint64_t number = type == GTAP_PLANE ? reader_uint(&item) : GTAP_PLANES;
        if (number < GTAP_PLANES)
            reader->planes[number] = item;
    }
}

void columns_get(struct column_reader *reader, enum gtap_column column, uint64_t *numbers,
                 size_t count)
{
    struct reader *low = &reader->planes[(size_t)2 * column];
    struct reader *high = low + 1;
    if (count == 0)
        return;
    if (low->left < count || high->left < count) {
        memset(numbers, 0, count * sizeof *numbers);
        reader->failed = true;
        return;
    }

    /* Most numbers have one byte in each plane. */
    const uint8_t *lows = low->next;
    const uint8_t *highs = high->next;
    size_t done = 0;
    for (; done < count && highs[done] < 0x80; done++)
        numbers[done] = lows[done] | (uint64_t)highs[done] << 8;

    high->next += done;
    high->left -= done;
    for (; done < count; done++)
        numbers[done] = lows[done] | reader_uint(high) << 8;

    low->next += count;
    low->left -= count;
    reader->failed |= high->failed;
}
