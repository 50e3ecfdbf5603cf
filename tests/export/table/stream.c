/* The table's Arrow stream, as a consumer sees it. The command's tests cover what the columns hold.
 */
#include "base/phrase.h"
#include "event/details.h"
#include "export/table/table.h"
#include "support/test.h"

enum { ROWS = 2 * RECORD_BATCH_ROWS + 77 };

/* Span `i` starts at `i`. Every third has a value, and every 5,000th has an argument. Batches have
 * odd sizes, so that their rows begin anywhere in a byte of a bitmap. */
static gt_event_table *make_table(uint64_t rows)
{
    gt_event_table *table = event_table_new();
    struct catalog *catalog = &table->catalog;
    catalog_add_process(catalog);
    catalog_add_site(catalog, (struct site){.name = "unused"});
    uint32_t sites[] = {catalog_add_site(catalog, (struct site){.name = "even"}),
                        catalog_add_site(catalog, (struct site){.name = "odd"})};
    uint32_t track = catalog_add_track(catalog, (struct track){.name = "k", .device = NONE});

    static struct event events[BATCH_EVENTS];
    struct buffer own = {0};
    struct buffer details = {0};
    for (uint64_t row = 0, size = 1; row < rows; size = size * 7 % 1021) {
        struct batch batch = {.events = events, .track = track, .place = {size % 2 ? -1 : 4, 0, 0}};
        buffer_clear(&details);
        for (; batch.count < size && row < rows; row++) {
            struct event *event = &events[batch.count++];
            *event = (struct event){.time_ns = (int64_t)row,
                                    .duration_ns = batch.place.block + 1,
                                    .site = sites[row % 2],
                                    .value = UINT64_MAX - row,
                                    .flags = row % 3 ? 0 : EVENT_HAS_VALUE};
            buffer_clear(&own);
            if (row % 5000 == 4999)
                details_put_uint(&own, "row", row);
            event_put_details(event, &details, &own);
        }
        batch.details = (struct reader){details.bytes, details.size, false};
        sink_events(&table->store.sink, &batch);
    }

    buffer_free(&own);
    buffer_free(&details);
    assert_ok(event_table_finish(table));
    return table;
}

static struct ArrowArray *column(const struct ArrowArray *batch, const char *name)
{
    size_t index = 0;
    while (strcmp(table_columns[index].name, name) != 0)
        index++;
    return batch->children[index];
}

static bool is_present(const struct ArrowArray *array, int64_t row)
{
    return ((const uint8_t *)array->buffers[0])[row / 8] >> row % 8 & 1;
}

static uint64_t number_at(const struct ArrowArray *array, int64_t row)
{
    return ((const uint64_t *)array->buffers[1])[row];
}

static struct phrase text_at(const struct ArrowArray *array, int64_t row)
{
    const struct ArrowArray *texts = array->dictionary ? array->dictionary : array;
    row = array->dictionary ? ((const int32_t *)array->buffers[1])[row] : row;
    return phrase_of("%.*s", (int)(number_at(texts, row + 1) - number_at(texts, row)),
                     (const char *)texts->buffers[2] + number_at(texts, row));
}

static void check_batch(const struct ArrowArray *batch, uint64_t first)
{
    const struct ArrowArray *name = column(batch, "name");
    const struct ArrowArray *start = column(batch, "start_ns");
    const struct ArrowArray *duration = column(batch, "duration_ns");
    const struct ArrowArray *block = column(batch, "block");
    const struct ArrowArray *value = column(batch, "value");
    const struct ArrowArray *arguments = column(batch, "arguments");

    int64_t values = 0;
    for (int64_t i = 0; i < batch->length; i++) {
        uint64_t row = first + (uint64_t)i;
        assert_int_equal(number_at(start, i), row);
        assert_int_equal(is_present(block, i), number_at(duration, i) == 5);
        assert_int_equal(is_present(value, i), row % 3 == 0);
        assert_true(row % 3 || number_at(value, i) == UINT64_MAX - row);
        assert_int_equal(is_present(arguments, i), row % 5000 == 4999);
        values += row % 3 == 0;
        if (row % 5000 < 4998)
            continue;

        assert_string_equal(text_at(name, i).text, row % 2 ? "odd" : "even");
        assert_string_equal(text_at(arguments, i).text,
                            phrase_if(row % 2, "{\"row\": %llu}", (unsigned long long)row).text);
    }
    assert_int_equal(value->null_count, batch->length - values);
    assert_int_equal(name->dictionary->length, 2);
}

TEST(two_streams_each_give_every_row_after_the_table_is_freed)
{
    gt_event_table *table = make_table(ROWS);
    struct ArrowArrayStream streams[2];
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        assert_ok(gt_event_table_stream(table, &streams[i]));
    assert_int_equal(gt_event_table_rows(table), ROWS);
    assert_null(gt_event_table_omission(table, 0));
    gt_event_table_free(table);

    uint64_t rows[2] = {0};
    struct ArrowArray batch;
    for (size_t i = 0; streams[i].get_next(&streams[i], &batch) == 0 && batch.release; i ^= 1) {
        check_batch(&batch, rows[i]);
        rows[i] += (uint64_t)batch.length;
        batch.release(&batch);
    }
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_int_equal(rows[i], ROWS);
        streams[i].release(&streams[i]);
    }
}

TEST(a_column_and_its_field_can_be_moved_out_and_outlive_the_rest)
{
    gt_event_table *table = make_table(3);
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    assert_ok(gt_event_table_stream(table, &stream));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);

    struct ArrowSchema field = *schema.children[0];
    struct ArrowArray names = *batch.children[0];
    schema.children[0]->release = NULL;
    batch.children[0]->release = NULL;
    schema.release(&schema);
    batch.release(&batch);
    stream.release(&stream);
    gt_event_table_free(table);

    assert_string_equal(field.dictionary->format, "U");
    assert_string_equal(text_at(&names, 1).text, "odd");
    field.release(&field);
    names.release(&names);
    assert_null(names.release);
}

TEST(statistics_that_no_counter_explains_are_an_omission)
{
    gt_event_table *table = event_table_new();
    struct summary summary = {.moments.count = 9};
    sink_digest(&table->store.sink, &(struct digest){.key.scope = SCOPE_SITE, .summary = &summary});
    sink_digest(&table->store.sink, &(struct digest){.key.scope = SCOPE_LANE, .summary = &summary});
    sink_add_count(&table->store.sink, COUNTER_WAITED_NS, 1000);
    assert_ok(event_table_finish(table));

    assert_string_equal(gt_event_table_omission(table, 0)->cause, "summarized");
    assert_int_equal(gt_event_table_omission(table, 0)->count, 9);
    assert_null(gt_event_table_omission(table, 1));
    gt_event_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_streams_each_give_every_row_after_the_table_is_freed),
        cmocka_unit_test(a_column_and_its_field_can_be_moved_out_and_outlive_the_rest),
        cmocka_unit_test(statistics_that_no_counter_explains_are_an_omission),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
