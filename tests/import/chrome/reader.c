/* What an imported trace gives the analysis, beyond what a report shows. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "event/details.h"
#include "job/traces.h"
#include "support/test.h"

struct seen {
    struct sink sink;
    struct catalog catalog;
    struct event last;
    uint32_t track;
    char details[256];
};

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct seen *seen = CONTAINER_OF(sink, struct seen, sink);
    seen->last = batch->events[batch->count - 1];
    seen->track = batch->track;

    struct reader details = details_of(batch, &seen->last);
    for (struct detail detail; details_next(&details, &detail);) {
        size_t used = strlen(seen->details);
        assert_int_equal(detail.type, DETAIL_INT);
        snprintf(seen->details + used, sizeof seen->details - used, "%.*s=%d ",
                 (int)detail.key.left, (const char *)detail.key.next, (int)detail.bits);
    }
}

/* The text has ' for ". */
static const struct process *import(struct seen *seen, const char *text)
{
    char path[] = "/tmp/gputap-test-XXXXXX";
    int file = mkstemp(path);
    if (file < 0)
        abort();
    for (; *text; text++)
        assert_int_equal(write(file, *text == '\'' ? "\"" : text, 1), 1);
    close(file);

    *seen = (struct seen){.sink.events = take_events};
    gt_status status = traces_read_file(path, &seen->catalog, &seen->sink);
    unlink(path);
    assert_int_equal(status, GT_OK);
    return catalog_process(&seen->catalog, 0);
}

TEST(a_wait_names_its_call_stream_gpu_and_event)
{
    struct seen seen;
    import(&seen, "[{'ph': 'X', 'cat': 'cuda_sync', 'name': 'Stream Wait Event', 'pid': 3,"
                  "'tid': 'stream 20', 'ts': 5, 'dur': 1, 'args': {'wait_on_stream': 7,"
                  "'context': 1, 'wait_on_cuda_event_record_corr_id': -1, 'correlation': 51}}]");

    const struct track *track = catalog_track(&seen.catalog, seen.track);
    assert_int_equal(seen.last.id, 51);
    assert_int_equal(track->number, 20);
    assert_int_equal(track->tap, 4);
    assert_string_equal(seen.details, "wait_on_stream=7 wait_on_cuda_event_record_corr_id=-1 ");
    catalog_free(&seen.catalog);
}

TEST(every_way_to_write_a_moment_gives_one_wall_time)
{
    const char *const texts[] = {
        "{'baseTimeNanoseconds': 1700000000000000001, 'traceEvents': [{'ph': 'i', 'ts': 2.5}]}",
        "{'traceEvents': [{'ph': 'i', 'ts': 2.5}], 'baseTimeNanoseconds': '1700000000000000001'}",
        "[{'ph': 'i', 'ts': 1700000000000002.501}]",
        "{'baseTimeNanoseconds': 17e17, 'traceEvents': [{'ph': 'i', 'ts': 1700000000000002.501}]}",
    };

    struct seen seen;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct process *process = import(&seen, texts[i]);
        assert_true(process->import.has_wall_clock);
        assert_int_equal(seen.last.time_ns + process->epoch_offset_ns, 1700000000000002501);
        catalog_free(&seen.catalog);
    }

    assert_false(import(&seen, "[{'ph': 'i', 'ts': 2.5}]")->import.has_wall_clock);
    catalog_free(&seen.catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_names_its_call_stream_gpu_and_event),
        cmocka_unit_test(every_way_to_write_a_moment_gives_one_wall_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
