/* Decoding notes, carrying them between workers, and finding which of them still hold. */
#include "event/note/kept.h"
#include "event/sink.h"
#include "support/test.h"

static struct notes notes;

static void keep(struct sink *sink, const struct note *note)
{
    (void)sink;
    assert_true(notes_add(&notes, note));
}

static struct sink keeper = {.note = keep};

static int forget(void **state)
{
    (void)state;
    notes_free(&notes);
    return 0;
}

static void add_note(enum note_kind kind, const char *json)
{
    note_decode((struct note){.kind = kind},
                (struct reader){(const uint8_t *)json, strlen(json), false}, &keeper);
}

static void assert_latest_is(enum note_kind kind, const char *expected)
{
    char *json = note_to_json(notes_latest(&notes, kind));
    assert_string_equal(json, expected);
    free(json);
}

#define ALERT(episode, state, name)                                      \
    "{\"episode\":" #episode ",\"state\":\"" state "\",\"name\":\"" name \
    "\",\"kind\":\"host\",\"factor\":2}"

TEST(an_episode_lasts_until_it_recovers)
{
    add_note(NOTE_ALERT, ALERT(1, "degraded", "over"));
    add_note(NOTE_ALERT, ALERT(2, "degraded", "slow"));
    add_note(NOTE_ALERT, ALERT(1, "recovered", "over"));
    add_note(NOTE_ALERT, "not JSON");
    add_note(NOTE_REGIONS, "{\"statistics\": [{\"episode\": 2, \"cost_ns\": 70}]}");

    struct vector episodes = notes_episodes(&notes);
    const struct episode *episode = episodes.items;
    assert_int_equal(episodes.count, 2);
    assert_true(episode[0].ended && !episode[1].ended);
    assert_string_equal(episode[1].alert->name, "slow");
    assert_int_equal(episode[1].cost_ns, 70);
    vector_free(&episodes);
}

TEST(only_the_latest_result_of_a_diagnostic_counts)
{
    add_note(NOTE_DIAGNOSTIC, "{\"name\":\"mended\",\"passed\":false}");
    add_note(NOTE_DIAGNOSTIC, "{\"name\":\"broken\",\"passed\":false}");
    add_note(NOTE_DIAGNOSTIC, "{\"name\":\"mended\",\"passed\":true}");

    const struct note *failures[KEPT_DIAGNOSTICS];
    assert_int_equal(notes_failures(&notes, failures), 1);
    assert_string_equal(failures[0]->diagnostic->name, "broken");
}

TEST(malformed_notes_and_members_are_skipped)
{
    const char *const texts[] = {"", "[", "7", "[1]", "null"};
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++) {
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            add_note(kind, texts[i]);
        assert_null(notes_latest(&notes, kind));
    }
    add_note(NOTE_DIAGNOSTIC, "{\"name\": 5, \"passed\": false}");
    assert_null(notes_latest(&notes, NOTE_DIAGNOSTIC));

    add_note(NOTE_LOG, "{\"id\": 1e99, \"level\": \"error\", \"source\": [], \"message\": \"m\", "
                       "\"context\": {\"a\": 1, \"b\": \"2\"}, \"stack\": [null, \"f\"]}");
    assert_latest_is(NOTE_LOG, "{\"level\": \"error\", \"message\": \"m\", "
                               "\"context\": {\"b\": \"2\"}, \"stack\": [\"f\"]}");
}

TEST(a_note_survives_packing_and_a_cut_one_is_refused)
{
    const char *json = "{\"reason\": \"r\", \"tracks\": [{\"track\": \"t\", \"stuck\": true, "
                       "\"open\": [{\"name\": \"n\", \"age_ns\": 3, \"value\": 0}]}]}";
    struct buffer packed = {0};
    add_note(NOTE_DUMP, json);
    note_pack(notes_latest(&notes, NOTE_DUMP), &packed);
    notes_free(&notes);

    for (size_t size = 0; size <= packed.size; size++) {
        assert_null(notes_latest(&notes, NOTE_DUMP));
        struct reader in = {packed.bytes, size, false};
        note_unpack(&in, 0, &keeper);
        assert_int_equal(in.failed, size < packed.size);
    }
    assert_latest_is(NOTE_DUMP, json);
    buffer_free(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_episode_lasts_until_it_recovers, forget),
        cmocka_unit_test_teardown(only_the_latest_result_of_a_diagnostic_counts, forget),
        cmocka_unit_test_teardown(malformed_notes_and_members_are_skipped, forget),
        cmocka_unit_test_teardown(a_note_survives_packing_and_a_cut_one_is_refused, forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
