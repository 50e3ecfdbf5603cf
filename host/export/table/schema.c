/* Describes the table's columns in Arrow's terms. The types are the same for every trace, so that
 * the tables of several runs can be joined end to end. */
#include "export/table/table.h"

#include <stdlib.h>

static const char *const formats[] = {[COLUMN_INT] = "l",
                                      [COLUMN_UINT] = "L",
                                      [COLUMN_BOOL] = "b",
                                      [COLUMN_NAME] = "i",
                                      [COLUMN_ARGUMENTS] = "U"};

struct fields {
    struct ArrowSchema fields[MAX_COLUMNS];
    struct ArrowSchema *pointers[MAX_COLUMNS];
    struct buffer metadata;
};

/* A consumer may move a field out of its parent, so each owns its dictionary's schema. */
static void release_field(struct ArrowSchema *field)
{
    free(field->dictionary);
    field->release = NULL;
}

static void release_schema(struct ArrowSchema *schema)
{
    struct fields *fields = schema->private_data;
    for (size_t i = 0; i < table_column_count; i++)
        ARROW_RELEASE(&fields->fields[i]);
    buffer_free(&fields->metadata);
    free(fields);
    schema->release = NULL;
}

static bool describe(const struct column *column, struct ArrowSchema *field)
{
    *field = (struct ArrowSchema){.format = formats[column->type],
                                  .name = column->name,
                                  .flags = ARROW_NULLABLE,
                                  .release = release_field};
    if (column->type != COLUMN_NAME)
        return true;

    field->dictionary = malloc(sizeof *field->dictionary);
    if (field->dictionary)
        *field->dictionary =
            (struct ArrowSchema){.format = "U", .name = "", .release = release_field};
    return field->dictionary;
}

static void put_sized(struct buffer *metadata, const void *bytes, size_t size)
{
    buffer_append(metadata, &(int32_t){(int32_t)size}, sizeof(int32_t));
    buffer_append(metadata, bytes, size);
}

/* The one key is there even if its text is empty, which says that nothing was left out. */
static bool make_metadata(const gt_event_table *table, struct buffer *metadata)
{
    static const char key[] = "gputap.left_out";
    struct buffer text = {0};
    event_table_describe_omissions(table, &text);
    buffer_append(metadata, &(int32_t){1}, sizeof(int32_t));
    put_sized(metadata, key, strlen(key));
    put_sized(metadata, buffer_text(&text), text.size);

    bool ok = !text.failed && !metadata->failed;
    buffer_free(&text);
    return ok;
}

bool event_table_schema(const gt_event_table *table, struct ArrowSchema *schema)
{
    struct fields *fields = calloc(1, sizeof *fields);
    if (!fields)
        return false;

    bool ok = make_metadata(table, &fields->metadata);
    for (size_t i = 0; ok && i < table_column_count; i++) {
        fields->pointers[i] = &fields->fields[i];
        ok = describe(&table_columns[i], &fields->fields[i]);
    }

    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .metadata = (const char *)fields->metadata.bytes,
                                   .n_children = (int64_t)table_column_count,
                                   .children = fields->pointers,
                                   .release = release_schema,
                                   .private_data = fields};
    if (!ok)
        release_schema(schema);
    return ok;
}
