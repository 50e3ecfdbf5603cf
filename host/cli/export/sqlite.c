/* Writes the table of events as an SQLite database, with the tables `events` and `left_out`. */
#include "cli/export/tables.h"

#ifdef GPUTAP_HAS_SQLITE

#include <inttypes.h>
#include <sqlite3.h>

#include "base/phrase.h"
#include "export/table/table.h"

/* SQLite's integers are signed. An unsigned column has no type, so that a number from 2^63 up can
 * stay exact as text. An INTEGER column would round that to a real. */
static const char *const types[] = {[COLUMN_INT] = " INTEGER",
                                    [COLUMN_UINT] = "",
                                    [COLUMN_BOOL] = " INTEGER",
                                    [COLUMN_NAME] = " TEXT",
                                    [COLUMN_ARGUMENTS] = " TEXT"};

/* The file is renamed only once it is complete, so it needs no journal. Its id spells "GTAP". */
static const char START[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                            "BEGIN; PRAGMA application_id = 0x47544150;"
                            "CREATE TABLE left_out (cause TEXT, count, meaning TEXT);";

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static int bind_unsigned(sqlite3_stmt *insert, int parameter, uint64_t value)
{
    return value <= INT64_MAX
               ? sqlite3_bind_int64(insert, parameter, (int64_t)value)
               : sqlite3_bind_text(insert, parameter, phrase_of("%" PRIu64, value).text, -1,
                                   SQLITE_TRANSIENT);
}

static int bind_text(sqlite3_stmt *insert, int parameter, const struct ArrowArray *texts,
                     int64_t index)
{
    const int64_t *offsets = texts->buffers[1];
    return sqlite3_bind_text64(insert, parameter, (const char *)texts->buffers[2] + offsets[index],
                               (uint64_t)(offsets[index + 1] - offsets[index]), SQLITE_STATIC,
                               SQLITE_UTF8);
}

static int bind_cell(sqlite3_stmt *insert, int column, const struct ArrowArray *array, int64_t row)
{
    const void *values = array->buffers[1];
    if (!bit_at(array->buffers[0], row))
        return sqlite3_bind_null(insert, column + 1);

    switch (table_columns[column].type) {
    case COLUMN_INT:
        return sqlite3_bind_int64(insert, column + 1, ((const int64_t *)values)[row]);
    case COLUMN_UINT:
        return bind_unsigned(insert, column + 1, ((const uint64_t *)values)[row]);
    case COLUMN_BOOL:
        return sqlite3_bind_int(insert, column + 1, bit_at(values, row));
    case COLUMN_NAME:
        return bind_text(insert, column + 1, array->dictionary, ((const int32_t *)values)[row]);
    default:
        return bind_text(insert, column + 1, array, row);
    }
}

static int execute(sqlite3_stmt *insert)
{
    sqlite3_step(insert);
    return sqlite3_reset(insert);
}

static int insert_batch(sqlite3_stmt *insert, const struct ArrowArray *batch)
{
    int error = sqlite3_clear_bindings(insert);
    for (int64_t row = 0; row < batch->length && !error; row++) {
        for (int column = 0; column < batch->n_children && !error; column++)
            if (batch->children[column]->null_count < batch->length)
                error = bind_cell(insert, column, batch->children[column], row);
        error = error ? error : execute(insert);
    }
    return error;
}

static int create_events(sqlite3 *database, sqlite3_stmt **insert)
{
    char *columns = NULL;
    char *parameters = NULL;
    for (size_t i = 0; i < table_column_count; i++) {
        const struct column *column = &table_columns[i];
        columns = sqlite3_mprintf("%z%s\"%w\"%s", columns, i ? ", " : "", column->name,
                                  types[column->type]);
        parameters = sqlite3_mprintf("%z%s?", parameters, i ? ", " : "");
    }

    char *create = sqlite3_mprintf("CREATE TABLE events (%z)", columns);
    char *add = sqlite3_mprintf("INSERT INTO events VALUES (%z)", parameters);
    int error = create && add ? sqlite3_exec(database, create, NULL, NULL, NULL) : SQLITE_NOMEM;
    error = error ? error : sqlite3_prepare_v2(database, add, -1, insert, NULL);
    sqlite3_free(create);
    sqlite3_free(add);
    return error;
}

static int write_events(sqlite3 *database, const gt_event_table *table)
{
    sqlite3_stmt *insert = NULL;
    int error = create_events(database, &insert);
    for (struct reader bytes = table->store.bytes; bytes.left && !error;) {
        struct ArrowArray batch = {0};
        error = event_table_record_batch(table, &bytes, &batch) ? insert_batch(insert, &batch)
                                                                : SQLITE_NOMEM;
        ARROW_RELEASE(&batch);
    }
    sqlite3_finalize(insert);
    return error;
}

static int write_omissions(sqlite3 *database, const gt_event_table *table)
{
    sqlite3_stmt *insert = NULL;
    int error =
        sqlite3_prepare_v2(database, "INSERT INTO left_out VALUES (?, ?, ?)", -1, &insert, NULL);
    vector_each (&table->omissions, const struct gt_omission, omission) {
        log_warning("the table is incomplete: %s %s", text_of_count(omission->count).text,
                    omission->meaning);
        error = error ? error : sqlite3_bind_text(insert, 1, omission->cause, -1, SQLITE_STATIC);
        error = error ? error : bind_unsigned(insert, 2, omission->count);
        error = error ? error : sqlite3_bind_text(insert, 3, omission->meaning, -1, SQLITE_STATIC);
        error = error ? error : execute(insert);
    }
    sqlite3_finalize(insert);
    return error;
}

gt_status sqlite_export(const struct job_request *request, const struct output *output)
{
    if (!*output->temporary)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s: an SQLite database must be a regular file",
                    output->path);

    gt_event_table *table;
    gt_status status = job_tabulate(request, &table);
    if (status != GT_OK)
        return status;

    /* Without the prefix, a name that starts with "file:" could be taken for a URI. */
    sqlite3 *database = NULL;
    char *path = sqlite3_mprintf("%s%s", *output->temporary == '/' ? "" : "./", output->temporary);
    int error =
        path ? sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)
             : SQLITE_NOMEM;
    error = error ? error : sqlite3_exec(database, START, NULL, NULL, NULL);
    error = error ? error : write_omissions(database, table);
    error = error ? error : write_events(database, table);
    error = error ? error : sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);

    sqlite3_close(database);
    sqlite3_free(path);
    gt_event_table_free(table);
    return error ? FAIL(GT_ERROR_SYSTEM, "%s: %s", output->path, sqlite3_errstr(error)) : GT_OK;
}

#else

gt_status sqlite_export(const struct job_request *request, const struct output *output)
{
    (void)request;
    (void)output;
    return FAIL(GT_ERROR_UNAVAILABLE, "this gputap was built without SQLite's development files");
}

#endif
