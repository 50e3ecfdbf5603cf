/* Codes catalog entries, alignments, digests and open spans, as docs/trace-format.md describes. */
#include "base/field.h"
#include "gtap/coder.h"

/* Codes a struct as it lies in memory. */
static void code_bytes(struct gtap_coder *coder, void *bytes, size_t size)
{
    if (coder->out) {
        buffer_put_blob(coder->out, bytes, size);
        return;
    }

    struct reader blob = reader_blob(coder->in);
    coder->in->failed |= blob.left != size;
    if (!coder->in->failed)
        memcpy(bytes, blob.next, size);
}

static uint64_t code_numeric_field(struct gtap_coder *coder, const struct catalog_field *field,
                                   uint64_t value)
{
    if (field->type == STORED_SIGNED)
        return (uint64_t)code_int(coder, (int64_t)value);
    if (field->type == STORED_PROCESS)
        return code_reference(coder, CATALOG_PROCESSES, (uint32_t)value);
    if (field->type == STORED_DEVICE)
        return code_reference_or_none(coder, CATALOG_DEVICES, (uint32_t)value);
    return code_at_most(coder, value,
                        field->choices ? field->choices - 1 : UINT64_MAX >> (64 - 8 * field->size));
}

/* Whether a trace's item ends before this optional field. */
static bool ends_before(const struct gtap_coder *coder, const struct catalog_field *field,
                        const union catalog_entry *entry)
{
    if (!coder->out)
        return coder->in->left == 0;

    for (; field->key; field++)
        if (field_get(entry, field->offset, field->size))
            return false;
    return true;
}

void gtap_code_entry(struct gtap_coder *coder, enum catalog_table table, union catalog_entry *entry)
{
    for (const struct catalog_field *field = catalog_fields[table]; field->key; field++) {
        if (field->first_form > coder->form)
            continue;
        if (field->is_optional && coder->form == FORM_TRACE && ends_before(coder, field, entry))
            return;

        void *value = (char *)entry + field->offset;
        if (field->type == STORED_TEXT)
            code_text(coder, (const char **)value);
        else if (field->type == STORED_BYTES)
            code_bytes(coder, value, field->size);
        else
            field_set(value, 0, field->size,
                      code_numeric_field(coder, field, field_get(value, 0, field->size)));
    }
}

static int64_t code_time(struct gtap_coder *coder, int64_t time_ns)
{
    return coder->out ? code_int(coder, time_ns) : get_time(coder->in);
}

static void code_clock_offset(struct gtap_coder *coder, struct clock_offset *point)
{
    point->at_ns = code_time(coder, point->at_ns);
    point->offset_ns =
        unzigzag(code_at_most(coder, zigzag(point->offset_ns), zigzag(ALIGNMENT_LIMIT_NS)));
    point->error_ns = (int64_t)code_at_most(coder, (uint64_t)point->error_ns, ALIGNMENT_LIMIT_NS);
}

void gtap_code_alignment(struct gtap_coder *coder, struct alignment *alignment)
{
    code_clock_offset(coder, &alignment->first);
    code_clock_offset(coder, &alignment->latest);
}

void gtap_code_start(struct gtap_coder *coder, struct process_start *start)
{
    start->began_ns = code_time(coder, start->began_ns);
    code_uint(coder, &start->ranks);
    code_uint(coder, &start->reruns);
    code_text(coder, &start->launcher);
}

static void code_place(struct gtap_coder *coder, struct place *place)
{
    place->block = code_int(coder, place->block);
    place->thread = (int32_t)code_int(coder, place->thread);
    place->sm = (int32_t)code_int(coder, place->sm);
}

static struct instance code_instance(struct gtap_coder *coder, struct instance span)
{
    span.site = code_reference(coder, CATALOG_SITES, span.site);
    span.track = code_reference(coder, CATALOG_TRACKS, span.track);
    code_place(coder, &span.place);
    span.time_ns = code_time(coder, span.time_ns);
    span.duration_ns = (int64_t)code_at_most(coder, (uint64_t)span.duration_ns,
                                             EVENT_TIME_LIMIT_NS - (uint64_t)span.time_ns);
    span.has_value = code_at_most(coder, span.has_value, 1);
    code_uint(coder, &span.value);
    return span;
}

/* Returns how many were written. */
static size_t put_instances(struct gtap_coder *coder, const struct instance *spans, size_t count)
{
    count = code_list_length(coder, count);
    for (size_t i = 0; i < count; i++)
        code_instance(coder, spans[i]);
    return count;
}

/* Keeps even those whose site or track is unknown, for drop_unknown to remove. */
static void get_instances(struct gtap_coder *coder, struct vector *spans)
{
    spans->count = 0;
    for (size_t left = code_list_length(coder, 0); left > 0 && !coder->in->failed; left--) {
        struct instance span = code_instance(coder, (struct instance){0});
        coder->in->failed |= !vector_append(spans, &span);
    }
}

static void drop_unknown(struct vector *spans)
{
    struct instance *kept = spans->items;
    size_t count = 0;
    vector_each (spans, const struct instance, span)
        if (span->site != NONE && span->track != NONE)
            kept[count++] = *span;
    spans->count = count;
}

void gtap_put_open_spans(struct gtap_coder *coder, const struct vector *spans)
{
    size_t count = put_instances(coder, spans->items, spans->count);
    for (size_t i = 0; i < count; i++)
        buffer_put_uint(coder->out, (uint64_t)vector_at(spans, struct instance, i)->stuck_ns);
}

void gtap_get_open_spans(struct gtap_coder *coder, struct vector *spans)
{
    get_instances(coder, spans);
    vector_each (spans, struct instance, span)
        span->stuck_ns = (int64_t)reader_uint_to(coder->in, EVENT_TIME_LIMIT_NS);
    drop_unknown(spans);
}

static void code_wide(struct gtap_coder *coder, uint128 *value)
{
    uint64_t low = code_at_most(coder, (uint64_t)*value, UINT64_MAX);
    *value = (uint128)code_at_most(coder, (uint64_t)(*value >> 64), UINT64_MAX) << 64 | low;
}

/* Codes the fields of a digest that come before its histogram. */
static void code_digest_start(struct gtap_coder *coder, struct digest *digest,
                              struct moments *moments)
{
    struct cell_key *key = &digest->key;
    key->site = code_reference(coder, CATALOG_SITES, key->site);
    key->scope = (uint32_t)code_at_most(coder, key->scope, SCOPES - 1);
    code_uint(coder, &key->value);
    code_uint(coder, &key->device);
    if (key->scope == SCOPE_LANE)
        key->value = follow_reference(coder, CATALOG_TRACKS, key->value);
    key->device =
        key->scope == SCOPE_SM ? follow_reference(coder, CATALOG_DEVICES, key->device) : 0;
    code_place(coder, &digest->place);

    code_uint(coder, &moments->count);
    code_wide(coder, &moments->total);
    code_wide(coder, &moments->squares);
    code_wide(coder, &moments->nested);
    moments->min = code_int(coder, moments->min);
    moments->max = code_int(coder, moments->max);
    moments->first_ns = code_time(coder, moments->first_ns);
    moments->last_ns = code_time(coder, moments->last_ns);
    moments->last_value = code_int(coder, moments->last_value);
    code_uint(coder, &moments->failures);
    code_uint(coder, &moments->bytes);
    code_uint(coder, &moments->cycles);
}

/* Codes the fields that follow a digest's slowest spans. A trace leaves out the last ones if they
 * are 0. */
static void code_digest_end(struct gtap_coder *coder, struct digest *digest,
                            struct moments *moments)
{
    code_uint(coder, &moments->failed_ns);
    bool has_flops = moments->flops > 0;
    if (coder->form != FORM_TRACE || (coder->out ? moments->turns || has_flops : coder->in->left)) {
        code_uint(coder, &moments->turns);
        code_uint(coder, &moments->accumulations);
    }
    if (coder->form != FORM_TRACE || (coder->out ? has_flops : coder->in->left)) {
        uint128 flops = (uint128)moments->flops;
        code_wide(coder, &flops);
        moments->flops = (double)MIN(flops, (uint128)1 << 100);
    }
    if (coder->form == FORM_PARTIAL_RESULT)
        code_uint(coder, &digest->recorded);
}

void gtap_put_digest(struct gtap_coder *coder, const struct digest *digest)
{
    struct digest copy = *digest;
    struct moments moments = digest->summary->moments;
    code_digest_start(coder, &copy, &moments);

    uint64_t count;
    for (uint32_t bucket = 0, from = 0;
         (count = histogram_next(&digest->summary->histogram, &bucket)); from = ++bucket) {
        buffer_put_uint(coder->out, count);
        buffer_put_uint(coder->out, bucket - from);
    }
    buffer_put_uint(coder->out, 0);

    put_instances(coder, digest->slowest, digest->slowest_count);
    code_digest_end(coder, &copy, &moments);
}

struct digest gtap_get_digest(struct gtap_coder *coder, struct summary *summary)
{
    struct reader *in = coder->in;
    struct moments *moments = &summary->moments;
    struct digest digest = {.summary = summary};
    code_digest_start(coder, &digest, moments);

    for (uint64_t bucket = 0, count; !in->failed && (count = reader_uint(in)); bucket++) {
        bucket += reader_uint_to(in, HISTOGRAM_BUCKETS);
        in->failed |= bucket >= HISTOGRAM_BUCKETS;
        if (!in->failed)
            histogram_add(&summary->histogram, (uint32_t)bucket, count);
    }

    get_instances(coder, &coder->slowest);
    drop_unknown(&coder->slowest);
    digest.slowest = coder->slowest.items;
    digest.slowest_count = coder->slowest.count;

    code_digest_end(coder, &digest, moments);
    moments->turns = MIN(moments->turns, moments->count);
    moments->accumulations = MIN(moments->accumulations, moments->turns);
    return digest;
}

void gtap_coder_free(struct gtap_coder *coder)
{
    vector_free(&coder->parts);
    vector_free(&coder->slowest);
}
