/* Codes the numbers and texts of a .gtap item. Each function writes its field if the coder is
 * writing, and otherwise reads it, so one list of calls describes an item in both directions. */
#ifndef GTAP_CODER_H
#define GTAP_CODER_H

#include "gtap/format.h"
#include "gtap/items.h"

/* Returns the value that was written or read. Reading fails at a value above `max`. */
static inline uint64_t code_at_most(struct gtap_coder *coder, uint64_t value, uint64_t max)
{
    if (!coder->out)
        return reader_uint_to(coder->in, max);
    buffer_put_uint(coder->out, value);
    return value;
}

static inline void code_uint(struct gtap_coder *coder, uint64_t *value)
{
    *value = code_at_most(coder, *value, UINT64_MAX);
}

static inline int64_t code_int(struct gtap_coder *coder, int64_t value)
{
    return unzigzag(code_at_most(coder, zigzag(value), UINT64_MAX));
}

/* Reads a time in nanoseconds, which must lie within EVENT_TIME_LIMIT_NS of zero. */
static inline int64_t get_time(struct reader *in)
{
    int64_t time_ns = reader_int(in);
    in->failed |= time_ns < -EVENT_TIME_LIMIT_NS || time_ns > EVENT_TIME_LIMIT_NS;
    return CLAMP(time_ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
}

/* Codes a number that may be NONE, as that number + 1. */
static inline uint32_t code_or_none(struct gtap_coder *coder, uint32_t number)
{
    return (uint32_t)code_at_most(coder, number + 1, UINT32_MAX) - 1;
}

/* Codes a text that may be NULL. One that is read is interned in the catalog. */
static inline void code_text(struct gtap_coder *coder, const char **text)
{
    if (!code_at_most(coder, *text != NULL, 1)) {
        *text = NULL;
    } else if (coder->out) {
        buffer_put_blob(coder->out, *text, strlen(*text));
    } else {
        struct reader blob = reader_blob(coder->in);
        *text = text_intern_sized(&coder->catalog->names, (const char *)blob.next, blob.left);
    }
}

/* Takes the number of a catalog entry, just written or read, and returns the catalog's number. */
static inline uint32_t follow_reference(struct gtap_coder *coder, enum catalog_table table,
                                        uint64_t stored)
{
    if (coder->on_reference)
        coder->on_reference(coder, table, (uint32_t)stored);
    uint32_t number =
        coder->out ? (uint32_t)stored : renumbering_get(coder->numbers, table, stored);
    coder->saw_unknown |= number == NONE;
    return number;
}

static inline uint32_t code_reference(struct gtap_coder *coder, enum catalog_table table,
                                      uint32_t number)
{
    return follow_reference(coder, table, code_at_most(coder, number, UINT64_MAX));
}

static inline uint32_t code_reference_or_none(struct gtap_coder *coder, enum catalog_table table,
                                              uint32_t number)
{
    number = code_or_none(coder, number);
    return number == NONE ? NONE : follow_reference(coder, table, number);
}

/* Codes the length of a list. A trace's lists are cut, so that an item fits in a chunk. */
static inline size_t code_list_length(struct gtap_coder *coder, size_t length)
{
    size_t max = coder->form == FORM_TRACE ? GTAP_MAX_LISTED : SIZE_MAX;
    return code_at_most(coder, MIN(length, max), max);
}

#endif
