/* Keeps an export's operations until the clocks are aligned, writes them, and reads them back. */
#include "export/timeline/operations.h"

#include <errno.h>
#include <string.h>

#include "gtap/items.h"

enum item_kind { ITEM_FINISHED, ITEM_OPEN, ITEM_LEFT };

/* The JSON reader cuts long strings, so an item is written as an object of numbered pieces. */
enum { PIECE_BYTES = 1024 };

static const char DIGITS[] = "0123456789abcdef";

/* One record of the temporary file. The operation's parts follow it there. */
struct item {
    struct operation operation;
    enum item_kind kind;
};

static void keep(struct sink *sink, const struct item *item)
{
    struct export_operations *kept = CONTAINER_OF(sink, struct export_operations, sink);
    size_t parts = item->operation.part_count;
    if (!kept->error &&
        ((!kept->file && !(kept->file = scratch_file_open())) ||
         fwrite(item, sizeof *item, 1, kept->file) != 1 ||
         (parts && fwrite(item->operation.parts, sizeof(struct part), parts, kept->file) != parts)))
        kept->error = errno;
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    keep(sink, &(struct item){*operation, ITEM_FINISHED});
}

static void take_member_left(struct sink *sink, uint32_t member)
{
    keep(sink, &(struct item){.operation.member = member, .kind = ITEM_LEFT});
}

static void take_open(struct sink *sink, uint32_t process, const struct vector *operations)
{
    struct export_operations *kept = CONTAINER_OF(sink, struct export_operations, sink);
    struct vector *open = vector_reach(&kept->open, struct vector, process);
    if (!open) {
        kept->error = ENOMEM;
        return;
    }

    open->count = 0;
    vector_each (operations, const struct operation, operation)
        operations_add(open, operation);
}

struct sink *export_operations_start(struct export_operations *kept)
{
    *kept = (struct export_operations){.sink = {.operation = take_operation,
                                                .open_operations = take_open,
                                                .member_left = take_member_left}};
    return &kept->sink;
}

static void write_item(struct json_writer *json, struct item item, const struct spool *spool,
                       struct buffer *bytes)
{
    struct operation *operation = &item.operation;
    bytes->size = 0;
    buffer_put_uint(bytes, item.kind);
    buffer_put_uint(bytes, item.kind == ITEM_LEFT ? operation->member : operation->process);
    if (item.kind != ITEM_LEFT) {
        operation->start_ns = spool_process_ns(spool, operation->process, operation->start_ns);
        gtap_put_operation(&(struct gtap_coder){.out = bytes}, operation);
    }

    json_open(json, NULL, '{');
    for (size_t at = 0; at < bytes->size;) {
        struct short_text key = text_of_count(at / PIECE_BYTES);
        char text[2 * PIECE_BYTES];
        size_t size = 0;
        for (; at < bytes->size && size < sizeof text; at++) {
            text[size++] = DIGITS[bytes->bytes[at] >> 4];
            text[size++] = DIGITS[bytes->bytes[at] & 15];
        }
        json_string_sized(json, key.text, text, size);
    }
    json_close(json, '}');
}

static bool next_kept(struct export_operations *kept, struct item *item, struct vector *parts)
{
    if (fread(item, sizeof *item, 1, kept->file) != 1) {
        kept->error = ferror(kept->file) ? EIO : 0;
        return false;
    }

    size_t count = item->operation.part_count;
    if (!vector_reach(parts, struct part, count))
        kept->error = ENOMEM;
    else if (fread(parts->items, sizeof(struct part), count, kept->file) != count)
        kept->error = EIO;
    item->operation.parts = parts->items;
    return !kept->error;
}

gt_status export_operations_write(struct json_writer *json, struct export_operations *kept,
                                  const struct spool *spool)
{
    struct buffer bytes = {0};
    struct vector parts = {0};
    if (kept->file && fseek(kept->file, 0, SEEK_SET) != 0)
        kept->error = errno;

    json_open(json, EXPORT_OPERATIONS_KEY, '[');
    for (struct item item; kept->file && !kept->error && next_kept(kept, &item, &parts);)
        write_item(json, item, spool, &bytes);
    vector_each (&kept->open, const struct vector, open)
        vector_each (open, const struct operation, operation)
            write_item(json, (struct item){*operation, ITEM_OPEN}, spool, &bytes);
    json_close(json, ']');

    int error = bytes.failed ? ENOMEM : kept->error;
    buffer_free(&bytes);
    vector_free(&parts);
    return scratch_file_status(error);
}

void export_operations_free(struct export_operations *kept)
{
    if (kept->file)
        fclose(kept->file);
    vector_free_nested(&kept->open);
}

struct reading {
    struct gtap_coder coder;
    struct sink *sink;
    struct buffer bytes;
    struct vector open; /* for each process, a vector of struct operation */
};

static bool read_bytes(struct reading *reading, struct json_reader *json)
{
    buffer_clear(&reading->bytes);
    if (!json_enter_item(json))
        return false;

    bool sound = true;
    while (json_next_member(json)) {
        const char *text = json_read_value(json);
        sound &= strspn(text, DIGITS) == strlen(text) && strlen(text) % 2 == 0;
        for (; sound && *text; text += 2) {
            uint8_t byte = (uint8_t)((strchr(DIGITS, text[0]) - DIGITS) << 4 |
                                     (strchr(DIGITS, text[1]) - DIGITS));
            buffer_append(&reading->bytes, &byte, 1);
        }
    }
    return sound && !reading->bytes.failed && !json->ended;
}

/* Returns false for an item that has to be left out. */
static bool take_item(struct reading *reading)
{
    struct reader *in = reading->coder.in;
    *in = (struct reader){reading->bytes.bytes, reading->bytes.size, false};
    enum item_kind kind = (enum item_kind)reader_uint_to(in, ITEM_LEFT);
    uint32_t number =
        renumbering_get(reading->coder.numbers,
                        kind == ITEM_LEFT ? CATALOG_MEMBERS : CATALOG_PROCESSES, reader_uint(in));
    if (in->failed || number == NONE)
        return false;
    if (kind == ITEM_LEFT) {
        sink_member_left(reading->sink, number);
        return true;
    }

    struct operation operation = gtap_get_operation(&reading->coder, number);
    bool sound = !in->failed && operation.site != NONE;
    struct vector *open = vector_reach(&reading->open, struct vector, number);
    if (sound && kind == ITEM_FINISHED)
        sink_operation(reading->sink, &operation);
    else if (sound && open)
        operations_add(open, &operation);
    return sound;
}

uint64_t export_operations_read(struct json_reader *json, const struct renumbering *numbers,
                                struct catalog *catalog, struct sink *sink)
{
    struct reader item;
    struct reading reading = {.coder = {.in = &item, .catalog = catalog, .numbers = numbers},
                              .sink = sink};
    uint64_t left_out = 0;
    while (json_next_item(json))
        left_out += !read_bytes(&reading, json) || !take_item(&reading);

    for (uint32_t process = 0; process < reading.open.count; process++) {
        struct vector *open = vector_at(&reading.open, struct vector, process);
        if (open->count)
            sink_open_operations(sink, process, open);
    }
    vector_free_nested(&reading.open);
    gtap_coder_free(&reading.coder);
    buffer_free(&reading.bytes);
    return left_out;
}
