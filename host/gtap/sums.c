/* Sums in the order of docs/trace-format.md. One list of fields serves writing and reading. */
#include "gtap/sums.h"

#include <math.h>
#include <string.h>

#include "gtap/format.h"

/* Of either sign. It keeps later conversions to integers in range. */
static const double LARGEST = 0x1p61;

struct coder {
    struct buffer *out; /* or NULL */
    struct reader *in;
    struct table *names;
};

static uint64_t code(struct coder *coder, uint64_t value, uint64_t most)
{
    if (!coder->out)
        return reader_uint_to(coder->in, most);
    buffer_put_uint(coder->out, value);
    return value;
}

static void code_count(struct coder *coder, uint64_t *count)
{
    *count = code(coder, *count, UINT64_MAX);
}

static void code_number(struct coder *coder, uint32_t *number)
{
    *number = (uint32_t)code(coder, *number + 1, UINT32_MAX) - 1;
}

static void code_real(struct coder *coder, double *value, double most)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    code_count(coder, &bits);
    memcpy(value, &bits, sizeof bits);
    if (coder->in && !(fabs(*value) <= most))
        coder->in->failed = true;
}

static void code_text(struct coder *coder, const char **text)
{
    if (coder->out)
        gtap_put_text(coder->out, *text);
    else
        *text = gtap_get_text(coder->in, coder->names);
}

static void code_measured(struct coder *coder, struct measured *measured)
{
    measured->any = code(coder, measured->any, 1);
    code_real(coder, &measured->total_ns, LARGEST);
}

static void code_totals(struct coder *coder, struct totals *totals)
{
    code_count(coder, &totals->count);
    code_count(coder, &totals->timed);
    code_count(coder, &totals->bytes);
    code_count(coder, &totals->total_ns);
    code_count(coder, &totals->unsized_ns);
    code_real(coder, &totals->timed_bytes, 16 * LARGEST);
    code_real(coder, &totals->bus_bytes, 16 * LARGEST);
    totals->lacks_bus_bytes = code(coder, totals->lacks_bus_bytes, 1);
    code_count(coder, &totals->network_steps);
    code_measured(coder, &totals->queued);
    code_measured(coder, &totals->launch);
    for (enum wait wait = 0; wait < WAITS; wait++)
        code_measured(coder, &totals->waits[wait]);
}

static void code_part(struct coder *coder, struct part_row *part)
{
    code_number(coder, &part->key.channel);
    code_count(coder, &part->count);
    code_count(coder, &part->total_ns);
    code_count(coder, &part->difference.count);
    code_count(coder, &part->difference.above);
    code_real(coder, &part->difference.total_ns, LARGEST);
    code_real(coder, &part->difference.squares, LARGEST * LARGEST);
    code_real(coder, &part->difference.others_ns, LARGEST);
    code_count(coder, &part->bytes);
    code_count(coder, &part->transfer_ns);
    code_count(coder, &part->worst_ns);
}

static void code_sums(struct coder *coder, struct operation_sums *sums)
{
    sums->kind = (enum sums_kind)code(coder, sums->kind, SUMS_OF_PART);
    code_text(coder, &sums->name);
    code_text(coder, &sums->category);
    code_number(coder, &sums->member);
    code_number(coder, &sums->site);

    if (sums->kind == SUMS_OF_PART) {
        code_part(coder, &sums->part);
        return;
    }

    code_totals(coder, &sums->totals);
    if (sums->kind == SUMS_OF_SIZE) {
        code_count(coder, &sums->up_to_bytes);
    } else {
        code_number(coder, &sums->peer);
        sums->highest = code(coder, sums->highest, INT64_MAX);
        sums->has_unnumbered = code(coder, sums->has_unnumbered, 1);
    }
}

void gtap_put_sums(struct buffer *out, const struct operation_sums *sums)
{
    struct operation_sums copy = *sums;
    code_sums(&(struct coder){.out = out}, &copy);
}

struct operation_sums gtap_get_sums(struct reader *in, struct catalog *catalog)
{
    struct operation_sums sums = {0};
    code_sums(&(struct coder){.in = in, .names = &catalog->names}, &sums);
    in->failed |= !sums.name || (sums.kind == SUMS_OF_STRAND && sums.member == NONE) ||
                  (sums.kind == SUMS_OF_PART && sums.member == NONE &&
                   sums.part.key.channel == NONE && sums.site == NONE);
    return sums;
}
