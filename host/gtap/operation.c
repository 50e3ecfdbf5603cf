/* Operations in the order of docs/trace-format.md. A number that may be NONE or -1 is stored + 1.
 */
#include "gtap/operation.h"

#include <string.h>

void gtap_put_operation(struct buffer *out, const struct operation *operation)
{
    const char *datatype = operation->datatype ? operation->datatype : "";
    buffer_put_uint(out, operation->site);
    buffer_put_uint(out, operation->member + 1);
    buffer_put_uint(out, (uint32_t)operation->peer + 1);
    buffer_put_uint(out, operation->id);
    buffer_put_uint(out, operation->sequence);
    buffer_put_blob(out, datatype, strlen(datatype));
    buffer_put_uint(out, operation->count);
    buffer_put_uint(out, operation->bytes);

    buffer_put_uint(out, operation->timing);
    buffer_put_int(out, operation->start_ns);
    buffer_put_uint(out, (uint64_t)operation->duration_ns);
    buffer_put_uint(out, (uint64_t)(operation->queued_ns + 1));
    buffer_put_uint(out, (uint64_t)(operation->launch_ns + 1));
    for (enum wait wait = 0; wait < WAITS; wait++)
        buffer_put_uint(out, (uint64_t)(operation->waits_ns[wait] + 1));
    buffer_put_uint(out, operation->network_steps);

    buffer_put_uint(out, operation->part_count);
    for (size_t i = 0; i < operation->part_count; i++) {
        const struct part *part = &operation->parts[i];
        buffer_put_uint(out, part->channel);
        buffer_put_uint(out, part->site + 1);
        buffer_put_uint(out, part->count);
        buffer_put_uint(out, (uint64_t)part->total_ns);
        buffer_put_uint(out, (uint64_t)part->stall_ns);
    }
}

static uint32_t get_number(struct reader *in)
{
    return (uint32_t)reader_uint_to(in, UINT32_MAX);
}

static int64_t get_length(struct reader *in)
{
    return (int64_t)reader_uint_to(in, OPERATION_LIMIT_NS);
}

static void get_parts(struct reader *in, struct vector *parts)
{
    parts->count = 0;
    for (uint64_t left = reader_uint_to(in, OPERATION_MAX_PARTS); left > 0 && !in->failed; left--) {
        struct part *part = vector_push(parts, struct part);
        in->failed |= !part;
        if (!part)
            return;

        part->channel = get_number(in);
        part->site = get_number(in) - 1;
        part->count = reader_uint(in);
        part->total_ns = get_length(in);
        part->stall_ns = get_length(in);
    }
}

struct operation gtap_get_operation(struct reader *in, struct catalog *catalog,
                                    struct vector *parts)
{
    struct operation operation = {.site = get_number(in)};
    operation.member = get_number(in) - 1;
    operation.peer = (int32_t)(get_number(in) - 1);
    operation.id = reader_uint(in);
    operation.sequence = reader_uint(in);
    struct reader datatype = reader_blob(in);
    if (datatype.left)
        operation.datatype =
            text_intern_sized(&catalog->names, (const char *)datatype.next, datatype.left);
    operation.count = reader_uint(in);
    operation.bytes = reader_uint(in);

    operation.timing = (enum timing)reader_uint_to(in, TIMINGS - 1);
    operation.start_ns = reader_int(in);
    operation.duration_ns = get_length(in);
    in->failed |= !operation_is_in_range(&operation);
    operation.queued_ns = get_length(in) - 1;
    operation.launch_ns = get_length(in) - 1;
    for (enum wait wait = 0; wait < WAITS; wait++)
        operation.waits_ns[wait] = get_length(in) - 1;
    operation.network_steps = reader_uint(in);

    get_parts(in, parts);
    operation.parts = parts->items;
    operation.part_count = parts->count;
    return operation;
}
