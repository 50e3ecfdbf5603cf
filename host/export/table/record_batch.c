/* Turns stored events into an Arrow record batch. Most columns are null or zero in most traces, so
 * a buffer is allocated only when something other than zero goes into it. */
#include "export/table/table.h"

#include <stdlib.h>

#include "export/timeline/export.h"

/* A record batch ends early once its arguments' text is this long. */
enum { ARGUMENT_BYTES = 64 << 20 };

/* The memory of one column. A consumer may keep it after releasing the others. */
struct array {
    gt_event_table *table;
    uint8_t *validity;
    void *values; /* or the offsets into `text` */
    char *text;
    size_t text_size;
    int64_t present;
    const void *buffers[3];
    struct ArrowArray dictionary;
};

struct children {
    struct ArrowArray arrays[MAX_COLUMNS];
    struct ArrowArray *pointers[MAX_COLUMNS];
    const void *no_validity;
};

struct builder {
    const gt_event_table *table;
    size_t rows;
    size_t capacity;
    FILE *arguments; /* writes to the `text` of their column */
    int64_t argument_bytes;
    bool failed;
    struct stored_batch stored;
    const struct site *sites[BATCH_EVENTS];
    struct row_context context;

    /* One column of the stored batch. An absent number is 0. */
    uint64_t numbers[BATCH_EVENTS];
    bool is_present[BATCH_EVENTS];
};

static void release_dictionary(struct ArrowArray *dictionary)
{
    gt_event_table_free(dictionary->private_data);
    dictionary->release = NULL;
}

static void release_column(struct ArrowArray *column)
{
    struct array *array = column->private_data;
    ARROW_RELEASE(&array->dictionary);
    gt_event_table_free(array->table);
    free(array->validity);
    free(array->values);
    free(array->text);
    free(array);
    column->release = NULL;
}

static void release_batch(struct ArrowArray *batch)
{
    struct children *children = batch->private_data;
    for (size_t i = 0; i < table_column_count; i++)
        ARROW_RELEASE(&children->arrays[i]);
    free(children);
    batch->release = NULL;
}

static void *allocate(struct builder *builder, void *buffer, size_t bits_per_row)
{
    buffer = buffer ? buffer : calloc((builder->capacity + 1) * bits_per_row / 64 + 1, 8);
    builder->failed |= !buffer;
    return buffer;
}

static void set_bit(uint8_t *bits, size_t index, bool is_set)
{
    bits[index / 8] |= (uint8_t)(is_set << index % 8);
}

static void set_bits(uint8_t *bits, size_t index, size_t end)
{
    for (; index < end && index % 8; index++)
        set_bit(bits, index, true);
    for (; index < end && end % 8; end--)
        set_bit(bits, end - 1, true);
    memset(bits + index / 8, 0xff, (end - index) / 8);
}

static struct number name_of(const struct dictionary *dictionary, uint32_t entry)
{
    int32_t index = *vector_at(&dictionary->indices, int32_t, entry);
    return (struct number){index >= 0, (uint64_t)index};
}

static void append_validity(struct builder *builder, struct array *array, size_t present)
{
    size_t count = builder->stored.count;
    if (!present || !(array->validity = allocate(builder, array->validity, 1)))
        return;

    array->present += (int64_t)present;
    if (present == count)
        set_bits(array->validity, builder->rows, builder->rows + count);
    for (size_t i = 0; present < count && i < count; i++)
        set_bit(array->validity, builder->rows + i, builder->is_present[i]);
}

static void append_values(struct builder *builder, struct array *array, enum column_type type)
{
    size_t count = builder->stored.count;
    size_t bits = type == COLUMN_BOOL ? 1 : type == COLUMN_NAME ? 32 : 64;
    if (!(array->values = allocate(builder, array->values, bits)))
        return;

    if (bits == 64)
        memcpy((uint64_t *)array->values + builder->rows, builder->numbers, 8 * count);
    for (size_t i = 0; bits == 32 && i < count; i++)
        ((uint32_t *)array->values)[builder->rows + i] = (uint32_t)builder->numbers[i];
    for (size_t i = 0; bits == 1 && i < count; i++)
        set_bit(array->values, builder->rows + i, builder->numbers[i]);
}

static void append_constant(struct builder *builder, struct array *array, enum column_type type,
                            struct number number)
{
    append_validity(builder, array, number.is_present ? builder->stored.count : 0);
    if (!number.is_present || !number.bits)
        return;

    for (size_t i = 0; i < builder->stored.count; i++)
        builder->numbers[i] = number.bits;
    append_values(builder, array, type);
}

static void append_each(struct builder *builder, struct array *array, const struct column *column,
                        const struct dictionary *dictionary)
{
    size_t present = 0;
    uint64_t any_bits = 0;
    for (size_t i = 0; i < builder->stored.count; i++) {
        const struct event *event = &builder->stored.events[i];
        struct number number = column->of_event
                                   ? column->of_event(&builder->context, event, builder->sites[i])
                                   : name_of(dictionary, event->site);
        present += builder->is_present[i] = number.is_present;
        any_bits |= builder->numbers[i] = number.is_present ? number.bits : 0;
    }

    append_validity(builder, array, present);
    if (any_bits)
        append_values(builder, array, column->type);
}

/* Writes an event's arguments as a JSON object, at a depth where the writer breaks no lines. */
static void write_arguments(struct builder *builder, struct array *array, struct reader details)
{
    if (!builder->arguments)
        builder->arguments = open_memstream(&array->text, &array->text_size);
    builder->failed |= !builder->arguments;
    if (builder->failed)
        return;

    struct json_writer json = {.out = builder->arguments, .depth = 3};
    json_open(&json, NULL, '{');
    chrome_write_details(&json, details);
    json_close(&json, '}');
    builder->argument_bytes = ftell(builder->arguments);
}

static void append_arguments(struct builder *builder, struct array *array)
{
    size_t present = 0;
    for (size_t i = 0; i < builder->stored.count; i++) {
        present += builder->is_present[i] = builder->stored.details[i].left > 0;
        if (builder->is_present[i])
            write_arguments(builder, array, builder->stored.details[i]);
        builder->numbers[i] = (uint64_t)builder->argument_bytes;
    }

    append_validity(builder, array, present);
    if (builder->argument_bytes && (array->values = allocate(builder, array->values, 64)))
        memcpy((int64_t *)array->values + builder->rows + 1, builder->numbers,
               8 * builder->stored.count);
}

static void append_stored(struct builder *builder, struct children *children)
{
    builder->context = event_table_context(builder->table, builder->stored.track);
    builder->context.place = builder->stored.place;
    builder->context.is_open = builder->stored.is_open;
    for (size_t i = 0; i < builder->stored.count; i++)
        builder->sites[i] = catalog_site(&builder->table->catalog, builder->stored.events[i].site);

    for (size_t i = 0; i < table_column_count; i++) {
        const struct column *column = &table_columns[i];
        const struct dictionary *dictionary = &builder->table->dictionaries[i];
        struct array *array = children->arrays[i].private_data;
        if (column->type == COLUMN_ARGUMENTS)
            append_arguments(builder, array);
        else if (column->of_batch)
            append_constant(builder, array, column->type, column->of_batch(&builder->context));
        else if (column->of_track)
            append_constant(builder, array, column->type,
                            name_of(dictionary, builder->stored.track));
        else if (column->of_event || dictionary->offsets.count > 1)
            append_each(builder, array, column, dictionary);
    }
    builder->rows += builder->stored.count;
}

static bool start_column(const gt_event_table *table, size_t index, struct ArrowArray *column)
{
    struct array *array = calloc(1, sizeof *array);
    if (!array)
        return false;

    array->table = event_table_keep(table);
    *column =
        (struct ArrowArray){.n_buffers = table_columns[index].type == COLUMN_ARGUMENTS ? 3 : 2,
                            .buffers = array->buffers,
                            .release = release_column,
                            .private_data = array};
    if (table_columns[index].type != COLUMN_NAME)
        return true;

    struct dictionary *dictionary = &array->table->dictionaries[index];
    array->dictionary = (struct ArrowArray){.length = (int64_t)dictionary->offsets.count - 1,
                                            .n_buffers = 3,
                                            .buffers = dictionary->buffers,
                                            .release = release_dictionary,
                                            .private_data = event_table_keep(table)};
    column->dictionary = &array->dictionary;
    return true;
}

static void finish_column(const struct builder *builder, struct ArrowArray *column)
{
    struct array *array = column->private_data;
    const void *zeros = builder->table->zeros;
    column->length = (int64_t)builder->rows;
    column->null_count = column->length - array->present;
    array->buffers[0] = array->validity ? array->validity : zeros;
    array->buffers[1] = array->values ? array->values : zeros;
    array->buffers[2] = array->text ? array->text : zeros;
}

static void fill(struct builder *builder, struct reader *bytes, struct children *children)
{
    while (bytes->left && !builder->failed && builder->argument_bytes < ARGUMENT_BYTES &&
           builder->rows + BATCH_EVENTS <= RECORD_BATCH_ROWS) {
        store_read_batch(bytes, &builder->stored);
        append_stored(builder, children);
    }

    if (builder->arguments) {
        builder->failed |= ferror(builder->arguments);
        builder->failed |= fclose(builder->arguments) != 0;
    }
}

bool event_table_record_batch(const gt_event_table *table, struct reader *bytes,
                              struct ArrowArray *batch)
{
    struct children *children = calloc(1, sizeof *children);
    if (!children)
        return false;

    *batch = (struct ArrowArray){.n_buffers = 1,
                                 .n_children = (int64_t)table_column_count,
                                 .buffers = &children->no_validity,
                                 .children = children->pointers,
                                 .release = release_batch,
                                 .private_data = children};
    struct builder *builder = calloc(1, sizeof *builder);
    bool ok = builder;
    for (size_t i = 0; ok && i < table_column_count; i++)
        ok = start_column(table, i, children->pointers[i] = &children->arrays[i]);

    if (ok) {
        builder->table = table;
        builder->capacity = MIN(table->store.rows, RECORD_BATCH_ROWS);
        fill(builder, bytes, children);
        for (size_t i = 0; i < table_column_count; i++)
            finish_column(builder, &children->arrays[i]);
        batch->length = (int64_t)builder->rows;
        ok = !builder->failed;
    }

    free(builder);
    if (!ok)
        release_batch(batch);
    return ok;
}
