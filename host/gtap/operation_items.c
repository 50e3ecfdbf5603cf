/* Codes the items that hold operations and their sums, as docs/trace-format.md lays them out. */
#include <math.h>

#include "gtap/coder.h"

/* Bounds a sum's magnitude, so that later conversions to integers stay in range. */
static const double LARGEST = 0x1p61;

static int64_t code_duration(struct gtap_coder *coder, int64_t ns)
{
    return (int64_t)code_at_most(coder, (uint64_t)ns, OPERATION_LIMIT_NS);
}

/* Unlike other texts, the datatype is a bare blob, which is empty for NULL. */
static void code_datatype(struct gtap_coder *coder, const char **datatype)
{
    if (coder->out) {
        buffer_put_blob(coder->out, *datatype, *datatype ? strlen(*datatype) : 0);
        return;
    }

    struct reader blob = reader_blob(coder->in);
    if (blob.left)
        *datatype = text_intern_sized(&coder->catalog->names, (const char *)blob.next, blob.left);
}

/* Codes everything up to the parts themselves. A time that may be -1 is stored + 1. */
static void code_operation(struct gtap_coder *coder, struct operation *operation)
{
    operation->site = code_reference(coder, CATALOG_SITES, operation->site);
    operation->member = code_reference_or_none(coder, CATALOG_MEMBERS, operation->member);
    operation->peer = (int32_t)code_or_none(coder, (uint32_t)operation->peer);
    code_uint(coder, &operation->id);
    code_uint(coder, &operation->sequence);
    code_datatype(coder, &operation->datatype);
    code_uint(coder, &operation->count);
    code_uint(coder, &operation->bytes);

    operation->timing = (enum timing)code_at_most(coder, operation->timing, TIMINGS - 1);
    operation->start_ns = code_int(coder, operation->start_ns);
    operation->duration_ns = code_duration(coder, operation->duration_ns);
    operation->queued_ns = code_duration(coder, operation->queued_ns + 1) - 1;
    operation->launch_ns = code_duration(coder, operation->launch_ns + 1) - 1;
    for (enum wait wait = 0; wait < WAITS; wait++)
        operation->waits_ns[wait] = code_duration(coder, operation->waits_ns[wait] + 1) - 1;
    code_uint(coder, &operation->network_steps);
    operation->part_count = code_at_most(coder, operation->part_count, OPERATION_MAX_PARTS);
}

static struct part code_part(struct gtap_coder *coder, struct part part)
{
    part.channel = (uint32_t)code_at_most(coder, part.channel, UINT32_MAX);
    part.site = code_reference_or_none(coder, CATALOG_SITES, part.site);
    code_uint(coder, &part.count);
    part.total_ns = code_duration(coder, part.total_ns);
    part.stall_ns = code_duration(coder, part.stall_ns);
    return part;
}

static void put_listed(struct gtap_coder *coder, const struct operation *operation)
{
    struct operation copy = *operation;
    code_operation(coder, &copy);
    for (size_t i = 0; i < operation->part_count; i++)
        code_part(coder, operation->parts[i]);
}

static struct operation get_listed(struct gtap_coder *coder, uint32_t process)
{
    struct operation operation = {.process = process};
    bool saw_unknown_before = coder->saw_unknown;
    coder->saw_unknown = false;
    code_operation(coder, &operation);
    coder->in->failed |= !operation_is_in_range(&operation);

    coder->parts.count = 0;
    while (coder->parts.count < operation.part_count && !coder->in->failed) {
        struct part part = code_part(coder, (struct part){0});
        coder->in->failed |= !vector_append(&coder->parts, &part);
    }
    operation.parts = coder->parts.items;
    operation.part_count = coder->parts.count;

    /* An unknown member or part must not be taken for NONE, so the operation is marked unusable. */
    operation.site = coder->saw_unknown ? NONE : operation.site;
    coder->saw_unknown |= saw_unknown_before;
    return operation;
}

/* An operation that is an item of its own may end with its place in a batch. The items of a partial
 * result have no lengths, so there it always does. */
void gtap_put_operation(struct gtap_coder *coder, const struct operation *operation)
{
    put_listed(coder, operation);
    if (operation->batch_place || coder->form == FORM_PARTIAL_RESULT) {
        buffer_put_uint(coder->out, operation->batch_place);
        code_duration(coder, operation->share_ns);
    }
}

struct operation gtap_get_operation(struct gtap_coder *coder, uint32_t process)
{
    struct operation operation = get_listed(coder, process);
    if (coder->in->left) {
        code_uint(coder, &operation.batch_place);
        operation.share_ns = code_duration(coder, 0);
    }
    return operation;
}

void gtap_put_open_operations(struct gtap_coder *coder, const struct vector *operations)
{
    size_t count = code_list_length(coder, operations->count);
    for (size_t i = 0; i < count; i++)
        put_listed(coder, vector_at(operations, struct operation, i));
}

void gtap_get_open_operations(struct gtap_coder *coder, uint32_t process, struct vector *operations)
{
    operations->count = 0;
    for (size_t left = code_list_length(coder, 0); left > 0 && !coder->in->failed; left--) {
        struct operation operation = get_listed(coder, process);
        operations_add(operations, &operation);
    }
}

static void code_real(struct gtap_coder *coder, double *value, double max)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    code_uint(coder, &bits);
    memcpy(value, &bits, sizeof bits);
    if (!coder->out && !(fabs(*value) <= max))
        coder->in->failed = true;
}

static void code_measured(struct gtap_coder *coder, struct measured *measured)
{
    measured->any = code_at_most(coder, measured->any, 1);
    code_real(coder, &measured->total_ns, LARGEST);
}

static void code_totals(struct gtap_coder *coder, struct totals *totals)
{
    code_uint(coder, &totals->count);
    code_uint(coder, &totals->timed);
    code_uint(coder, &totals->bytes);
    code_uint(coder, &totals->total_ns);
    code_uint(coder, &totals->unsized_ns);
    code_real(coder, &totals->timed_bytes, 16 * LARGEST);
    code_real(coder, &totals->bus_bytes, 16 * LARGEST);
    totals->lacks_bus_bytes = code_at_most(coder, totals->lacks_bus_bytes, 1);
    code_uint(coder, &totals->network_steps);
    code_measured(coder, &totals->queued);
    code_measured(coder, &totals->launch);
    for (enum wait wait = 0; wait < WAITS; wait++)
        code_measured(coder, &totals->waits[wait]);
}

static void code_part_row(struct gtap_coder *coder, struct part_row *part)
{
    part->key.channel = code_or_none(coder, part->key.channel);
    code_uint(coder, &part->count);
    code_uint(coder, &part->total_ns);
    code_uint(coder, &part->difference.count);
    code_uint(coder, &part->difference.above);
    code_real(coder, &part->difference.total_ns, LARGEST);
    code_real(coder, &part->difference.squares, LARGEST * LARGEST);
    code_real(coder, &part->difference.others_ns, LARGEST);
    code_uint(coder, &part->bytes);
    code_uint(coder, &part->transfer_ns);
    code_uint(coder, &part->worst_ns);
}

static void code_sums(struct gtap_coder *coder, struct operation_sums *sums)
{
    sums->kind = (enum sums_kind)code_at_most(coder, sums->kind, SUMS_OF_PART);
    code_text(coder, &sums->name);
    code_text(coder, &sums->category);
    sums->member = code_reference_or_none(coder, CATALOG_MEMBERS, sums->member);
    sums->site = code_reference_or_none(coder, CATALOG_SITES, sums->site);

    if (sums->kind == SUMS_OF_PART) {
        code_part_row(coder, &sums->part);
        return;
    }

    code_totals(coder, &sums->totals);
    if (sums->kind == SUMS_OF_SIZE) {
        code_uint(coder, &sums->up_to_bytes);
    } else {
        sums->peer = code_or_none(coder, sums->peer);
        sums->highest = code_at_most(coder, sums->highest, INT64_MAX);
        sums->has_unnumbered = code_at_most(coder, sums->has_unnumbered, 1);
    }
}

void gtap_put_sums(struct gtap_coder *coder, const struct operation_sums *sums)
{
    struct operation_sums copy = *sums;
    code_sums(coder, &copy);
}

struct operation_sums gtap_get_sums(struct gtap_coder *coder, uint32_t process)
{
    struct operation_sums sums = {.process = process};
    code_sums(coder, &sums);

    bool lacks_owner =
        sums.member == NONE && !coder->saw_unknown &&
        (sums.kind == SUMS_OF_SEQUENCE ||
         (sums.kind == SUMS_OF_PART && sums.part.key.channel == NONE && sums.site == NONE));
    coder->in->failed |= !sums.name || lacks_owner;
    return sums;
}
