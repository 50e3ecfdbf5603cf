/* Which of a process's notes still hold. */
#include "report/latest_notes.h"

#include "analysis/statistics/alert_notes.h"
#include "support/test.h"

static void add_note(struct notes *notes, enum note_kind kind, const char *json)
{
    notes_add(notes,
              &(struct note){.kind = kind, .json = {(const uint8_t *)json, strlen(json), false}});
}

#define ALERT(episode, state, name)                                      \
    "{\"episode\":" #episode ",\"state\":\"" state "\",\"name\":\"" name \
    "\",\"kind\":\"host\",\"factor\":2}"

TEST(an_episode_stands_until_it_recovers)
{
    struct notes notes = {0};
    add_note(&notes, NOTE_ALERT, ALERT(1, "degraded", "over"));
    add_note(&notes, NOTE_ALERT, ALERT(2, "degraded", "slow"));
    add_note(&notes, NOTE_ALERT, ALERT(1, "recovered", "over"));
    add_note(&notes, NOTE_ALERT, "not JSON");

    struct table names = {0};
    struct vector episodes = {0};
    alert_notes_read_standing(&notes, &names, &episodes);
    assert_int_equal(episodes.count, 1);
    assert_string_equal(vector_at(&episodes, struct episode, 0)->name, "slow");
    vector_free(&episodes);
    table_free(&names);
    notes_free(&notes);
}

TEST(only_the_latest_result_of_a_diagnostic_stands)
{
    struct notes notes = {0};
    add_note(&notes, NOTE_DIAGNOSTIC, "{\"name\":\"mended\",\"passed\":false}");
    add_note(&notes, NOTE_DIAGNOSTIC, "{\"name\":\"broken\",\"passed\":false}");
    add_note(&notes, NOTE_DIAGNOSTIC, "{\"name\":\"mended\",\"passed\":true}");

    cJSON *found = standing_failures(&notes);
    assert_int_equal(cJSON_GetArraySize(found), 1);
    assert_string_equal(member_text(found->child, "name"), "broken");
    cJSON_Delete(found);
    notes_free(&notes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_episode_stands_until_it_recovers),
        cmocka_unit_test(only_the_latest_result_of_a_diagnostic_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
