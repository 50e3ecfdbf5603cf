/* Makes a table's dictionaries once its events are stored, and gives out streams of its rows. */
#include "export/table/table.h"

#include <errno.h>
#include <stdlib.h>

#include "export/spool/spool.h"

gt_event_table *event_table_new(void)
{
    gt_event_table *table = calloc(1, sizeof *table);
    if (table) {
        table->references = 1;
        store_init(&table->store);
    }
    return table;
}

struct row_context event_table_context(const gt_event_table *table, uint32_t track)
{
    const struct track *entry = catalog_track(&table->catalog, track);
    return (struct row_context){.catalog = &table->catalog,
                                .track = entry,
                                .process = catalog_process(&table->catalog, entry->process),
                                .epoch_offset_ns = table->epoch_offset_ns};
}

/* Gives the next site or track the index of its name. `seen` numbers the names so far. */
static bool add_name(struct dictionary *dictionary, struct table *seen, const char *name)
{
    int32_t index = -1;
    if (name) {
        /* A name that was cut to fit may end inside a character. */
        size_t start = dictionary->text.size;
        utf8_append_valid(&dictionary->text, name, strlen(name));
        buffer_append(&dictionary->text, "", 1);
        if (dictionary->text.failed)
            return false;

        size_t size = dictionary->text.size - start;
        uint32_t known = table_count(seen);
        index = (int32_t)table_intern(seen, dictionary->text.bytes + start, size, size);
        bool is_new = table_count(seen) > known;
        dictionary->text.size = is_new ? start + size - 1 : start;
        if (index < 0 || (is_new && !vector_append(&dictionary->offsets,
                                                   &(int64_t){(int64_t)dictionary->text.size})))
            return false;
    }
    return vector_append(&dictionary->indices, &index);
}

/* A site or track with no row adds no name, since pandas would show it as an empty group. */
static bool make_dictionary(gt_event_table *table, const struct column *column,
                            struct dictionary *dictionary)
{
    const struct vector *sites = &table->store.site_rows;
    const struct vector *tracks = &table->store.track_rows;
    struct table seen = {0};
    char *room = malloc(NAME_MAX_BYTES);
    bool ok = room && vector_push(&dictionary->offsets, int64_t);

    for (size_t i = 0; ok && i < column->word_count; i++)
        ok = add_name(dictionary, &seen, column->words[i]);
    for (uint32_t i = 0; ok && column->of_site && i < sites->count; i++) {
        const struct site *site = catalog_site(&table->catalog, i);
        ok = add_name(dictionary, &seen,
                      *vector_at(sites, uint64_t, i) ? column->of_site(site) : NULL);
    }
    for (uint32_t i = 0; ok && column->of_track && i < tracks->count; i++) {
        struct row_context context = event_table_context(table, i);
        ok = add_name(dictionary, &seen,
                      *vector_at(tracks, uint64_t, i) ? column->of_track(&context, room) : NULL);
    }

    dictionary->buffers[1] = dictionary->offsets.items;
    dictionary->buffers[2] = dictionary->text.bytes ? dictionary->text.bytes : table->zeros;
    table_free(&seen);
    free(room);
    return ok;
}

gt_status event_table_finish(gt_event_table *table)
{
    gt_status status = store_close(&table->store);
    if (status != GT_OK)
        return status;

    table->epoch_offset_ns = shared_epoch_offset_ns(&table->catalog);
    table->zeros = calloc(RECORD_BATCH_ROWS + 1, sizeof(int64_t));
    bool ok = table->zeros && event_table_find_omissions(table);
    for (size_t i = 0; ok && i < table_column_count; i++)
        if (table_columns[i].type == COLUMN_NAME)
            ok = make_dictionary(table, &table_columns[i], &table->dictionaries[i]);
    return ok ? GT_OK : FAIL_NO_MEMORY();
}

gt_event_table *event_table_keep(const gt_event_table *table)
{
    gt_event_table *kept = (gt_event_table *)table;
    __atomic_add_fetch(&kept->references, 1, __ATOMIC_RELAXED);
    return kept;
}

void gt_event_table_free(gt_event_table *table)
{
    /* Pairs with itself, so that every reader has finished before the last one frees. */
    if (!table || __atomic_sub_fetch(&table->references, 1, __ATOMIC_ACQ_REL))
        return;

    for (size_t i = 0; i < table_column_count; i++) {
        vector_free(&table->dictionaries[i].offsets);
        vector_free(&table->dictionaries[i].indices);
        buffer_free(&table->dictionaries[i].text);
    }
    vector_free(&table->omissions);
    store_free(&table->store);
    catalog_free(&table->catalog);
    free(table->zeros);
    free(table);
}

uint64_t gt_event_table_rows(const gt_event_table *table)
{
    return table ? table->store.rows : 0;
}

const struct gt_omission *gt_event_table_omission(const gt_event_table *table, size_t index)
{
    return table ? vector_get(&table->omissions, const struct gt_omission, index) : NULL;
}

struct cursor {
    gt_event_table *table;
    struct reader bytes;
};

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const struct cursor *cursor = stream->private_data;
    return event_table_schema(cursor->table, out) ? 0 : ENOMEM;
}

/* After a failure the cursor stays where it was, so that no row is ever skipped. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct cursor *cursor = stream->private_data;
    struct reader bytes = cursor->bytes;
    *out = (struct ArrowArray){0};
    if (bytes.left && !event_table_record_batch(cursor->table, &bytes, out))
        return ENOMEM;

    cursor->bytes = bytes;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "gputap: out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    struct cursor *cursor = stream->private_data;
    gt_event_table_free(cursor->table);
    free(cursor);
    stream->release = NULL;
}

gt_status gt_event_table_stream(const gt_event_table *table, struct ArrowArrayStream *stream)
{
    if (!table || !stream)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_event_table_stream: an argument is NULL");

    struct cursor *cursor = malloc(sizeof *cursor);
    if (!cursor)
        return FAIL_NO_MEMORY();

    *cursor = (struct cursor){event_table_keep(table), table->store.bytes};
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, cursor};
    return GT_OK;
}
