/* Finds and unpacks the chunks of a .gtap file for the decoder, skipping any that are damaged. */
#include "gtap/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/held.h"
#include "gtap/decoder.h"
#include "gtap/format.h"

/* Spans' arguments can repeat, and so compress as well as zstd can compress anything, which is
 * 32,768 times. They take no memory to read and little time, so only this part of them counts. */
enum { ARGUMENT_BYTES_PER_COUNTED = 64 };

struct gtap_reader {
    struct input *input;
    const struct gtap_prefix *prefix;
    uint64_t read_bytes;
    uint64_t worked_bytes; /* checked or unpacked */
    int64_t held_bytes;    /* by the pieces read so far, if the file comes in pieces */
    ZSTD_DCtx *decompressor;
    struct buffer chunk;
    uint64_t sound_chunks;
    uint64_t damaged_chunks;
    bool searching; /* for a mark, after damage */
    bool past_header;
    bool ends_in_chunk;
    struct gtap_decoder decoder;
};

static void skip(struct gtap_reader *reader, size_t size)
{
    reader->input->next += size;
    reader->read_bytes += size;
}

/* A header with a bad checksum counts as damage, and the chunks are tried as this version's. */
static gt_status read_header(struct gtap_reader *reader)
{
    struct input *input = reader->input;
    if (input_have(input, GTAP_HEADER_BYTES) < GTAP_HEADER_BYTES)
        return FAIL(GT_ERROR_FORMAT, "%s: the trace is cut off within its header", input->path);

    const uint8_t *header = input->next;
    skip(reader, GTAP_HEADER_BYTES);
    if (gtap_u32(header + 12) != gtap_checksum(header, 12))
        reader->damaged_chunks++;
    else if (gtap_u32(header + 8) > GTAP_VERSION)
        return FAIL(GT_ERROR_FORMAT,
                    "%s: the trace is in format version %" PRIu32 ", and gputap %s reads up to "
                    "version %d: upgrade gputap",
                    input->path, gtap_u32(header + 8), gt_version(), GTAP_VERSION);
    return GT_OK;
}

static bool is_chunk_header(const uint8_t *header)
{
    return gtap_is_chunk_header(header) && gtap_u32(header + 8) <= GTAP_MAX_CHUNK_BYTES &&
           gtap_u32(header + 4) <= ZSTD_COMPRESSBOUND(GTAP_MAX_CHUNK_BYTES);
}

static bool unpack(struct gtap_reader *reader, const uint8_t *header)
{
    const uint8_t *packed = header + GTAP_CHUNK_HEADER_BYTES;
    size_t packed_size = gtap_u32(header + 4);
    size_t size = gtap_u32(header + 8);
    if (!gtap_is_chunk_sound(header))
        return false;

    uint8_t *out = buffer_reserve(&reader->chunk, size);
    return out && ZSTD_decompressDCtx(reader->decompressor, out, size, packed, packed_size) == size;
}

/* Fails the input for a full catalog or a decompression bomb. `ahead_bytes` count as read. */
static bool is_within_limits(struct gtap_reader *reader, size_t ahead_bytes)
{
    struct input *input = reader->input;
    if (reader->decoder.too_many) {
        input->status =
            FAIL(GT_ERROR_FORMAT, "%s: the traces have more than %s, which is the limit",
                 input->path, reader->decoder.too_many);
        return false;
    }

    struct gtap_decoder *decoder = &reader->decoder;
    uint64_t file_bytes = input->gzipped ? input->packed_bytes : reader->read_bytes + ahead_bytes;
    uint64_t counted_bytes = reader->worked_bytes + decoder->coder.unparsed_note_bytes -
                             decoder->argument_bytes +
                             decoder->argument_bytes / ARGUMENT_BYTES_PER_COUNTED;
    decoder->max_held_bytes = input->held_before + input_max_held_bytes(file_bytes);
    return input_check_memory(input, file_bytes) &&
           input_check_growth(input, file_bytes, counted_bytes, GTAP_MAX_UNPACKING);
}

/* Counts a chunk that could not be read. If the cause was a lack of memory, the input fails. */
static void count_damage(struct gtap_reader *reader)
{
    if (errno == ENOMEM)
        reader->input->status = FAIL(GT_ERROR_NO_MEMORY, "%s: out of memory", reader->input->path);
    gtap_decoder_forget_open(&reader->decoder);
    reader->damaged_chunks++;
}

/* After damage, the next chunk is found by its mark. A last chunk that is not all there is not
 * damage: its writer is at work, or was killed. */
static void read_chunks(struct gtap_reader *reader)
{
    struct input *input = reader->input;

    while (reader->read_bytes < reader->prefix->end_bytes &&
           !gtap_prefix_is_cancelled(reader->prefix) && input->status == GT_OK &&
           input_have(input, GTAP_CHUNK_HEADER_BYTES) >= GTAP_CHUNK_HEADER_BYTES) {
        bool has_header = is_chunk_header(input->next);
        size_t whole = GTAP_CHUNK_HEADER_BYTES + gtap_u32(input->next + 4);
        if (has_header && input_have(input, whole) < whole)
            break;

        reader->worked_bytes += has_header ? whole + gtap_u32(input->next + 8) : 0;
        if (has_header && !is_within_limits(reader, whole))
            return;

        errno = 0;
        if (has_header && unpack(reader, input->next)) {
            struct reader chunk = {reader->chunk.bytes, gtap_u32(input->next + 8), false};
            if (gtap_decode_chunk(&reader->decoder, chunk))
                reader->sound_chunks++;
            else
                count_damage(reader);
            skip(reader, whole);
            reader->searching = false;
            is_within_limits(reader, 0);
        } else {
            if (has_header || !reader->searching)
                count_damage(reader);
            skip(reader, 1);
            reader->searching = true;
        }
    }

    reader->ends_in_chunk = input->next < input->end && !reader->searching &&
                            reader->read_bytes < reader->prefix->end_bytes;
}

/* Tells the sinks of the damage, and of what was open at the last chunk read. */
static void pass_state(struct gtap_reader *reader)
{
    struct gtap_decoder *decoder = &reader->decoder;
    sink_add_count(decoder->sink, COUNTER_DAMAGED_CHUNKS, reader->damaged_chunks);
    reader->damaged_chunks = 0;
    sink_open_spans(decoder->sink, decoder->process, &decoder->open_spans);
    sink_open_operations(decoder->sink, decoder->process, &decoder->open_operations);
}

static gt_status read_trace(struct gtap_reader *reader)
{
    struct gtap_decoder *decoder = &reader->decoder;
    gt_status status = read_header(reader);
    if (status != GT_OK)
        return status;

    decoder->process = catalog_add_process(decoder->catalog);
    if (decoder->process == NONE)
        return FAIL_NO_MEMORY();

    struct process *process = catalog_process(decoder->catalog, decoder->process);
    process->file = text_intern(&decoder->catalog->names, reader->input->path);
    read_chunks(reader);
    if (reader->input->status != GT_OK)
        return reader->input->status;
    if (reader->sound_chunks == 0)
        return FAIL(GT_ERROR_FORMAT, "%s: the trace has no sound chunk", reader->input->path);

    process->unfinished = !decoder->saw_end || reader->ends_in_chunk || reader->input->cut_off;
    pass_state(reader);
    return GT_OK;
}

gt_status gtap_read_prefix(struct input *input, struct gtap_prefix *prefix, struct catalog *catalog,
                           struct sink *sink)
{
    struct gtap_reader *reader = gtap_reader_new(catalog, sink, NONE);
    if (!reader)
        return FAIL_NO_MEMORY();

    reader->input = input;
    reader->prefix = prefix;
    gt_status status = read_trace(reader);
    prefix->end_bytes = reader->read_bytes;
    gtap_reader_free(reader);
    return status;
}

struct gtap_reader *gtap_reader_new(struct catalog *catalog, struct sink *sink, uint32_t process)
{
    struct gtap_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !(reader->decompressor = ZSTD_createDCtx())) {
        free(reader);
        return NULL;
    }

    static const struct gtap_prefix whole = {.end_bytes = UINT64_MAX};
    reader->prefix = &whole;
    reader->decoder.catalog = catalog;
    reader->decoder.sink = sink;
    reader->decoder.process = process;
    return reader;
}

gt_status gtap_reader_take(struct gtap_reader *reader, struct input *input, bool *has_begun)
{
    struct gtap_decoder *decoder = &reader->decoder;
    reader->input = input;
    if (!reader->past_header && input_have(input, GTAP_HEADER_BYTES) < GTAP_HEADER_BYTES)
        return GT_OK;

    gt_status status = reader->past_header ? GT_OK : read_header(reader);
    if (status != GT_OK)
        return status;
    reader->past_header = true;
    input->held_before = *held_bytes() - reader->held_bytes;
    read_chunks(reader);
    reader->held_bytes = *held_bytes() - input->held_before;
    if (input->status != GT_OK)
        return input->status;

    *has_begun = reader->sound_chunks > 0;
    catalog_process(decoder->catalog, decoder->process)->unfinished = !decoder->saw_end;
    pass_state(reader);
    return GT_OK;
}

void gtap_reader_free(struct gtap_reader *reader)
{
    if (!reader)
        return;

    gtap_decoder_free(&reader->decoder);
    buffer_free(&reader->chunk);
    ZSTD_freeDCtx(reader->decompressor);
    free(reader);
}

gt_status gtap_read(struct input *input, struct catalog *catalog, struct sink *sink)
{
    return gtap_read_prefix(input, &(struct gtap_prefix){.end_bytes = UINT64_MAX}, catalog, sink);
}
