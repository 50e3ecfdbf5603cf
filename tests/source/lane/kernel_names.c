/* What a kernel tells the host of itself: its name, once for each tap, or that its layout differs.
 */
#include <unistd.h>

#include "source/lane/names.h"
#include "support/rig.h"
#include "support/test.h"

struct name {
    char text[80];
};

static struct name numbered(unsigned number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "kernel %u", number);
    return name;
}

/* Returns the name that the host gave the kernel, or NULL. */
static const char *launch(const char *name)
{
    gt_lane lane = gt_lane_open_as(rig.device, true, name);
    rig_span(&lane, 0, 10);
    GT_CLOSE(lane);

    rig.events.count = 0;
    rig.lanes->drain(rig.lanes, false);
    assert_int_equal(rig.events.count, 1);
    return catalog_site(&rig.catalog, rig_event(0)->site)->group;
}

static void open_rig(void)
{
    rig_open((struct rig_options){.pool = {2, 256, 0}});
}

TEST(a_name_travels_once)
{
    open_rig();
    launch("once");
    gt_u64 *sent = pool_control(&rig.pool)->names[gt_name_home(gt_name_hash("once"))];
    assert_int_equal(sent[0], 'o');

    sent[0] = 0;
    assert_string_equal(launch("once"), "once");
    assert_int_equal(sent[0], 0);
}

TEST(names_of_every_length_and_byte_arrive_and_long_ones_are_cut)
{
    open_rig();
    assert_null(launch(""));
    assert_string_equal(launch("größe_核"), "größe_核");

    struct name name = {""};
    for (size_t length = 1; length < sizeof name.text; length++) {
        name.text[length - 1] = (char)('a' + length % 26);
        const char *given = launch(name.text);
        assert_int_equal(strlen(given), MIN(length, GT_NAME_BYTES));
        assert_memory_equal(given, name.text, strlen(given));
    }
}

TEST(past_the_limit_kernels_are_unnamed_and_none_takes_anothers_name)
{
    open_rig();
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned number = 0; number < 2 * GT_NAME_SLOTS; number++) {
            const char *given = launch(numbered(number).text);
            if (number < LANE_MAX_KERNELS)
                assert_string_equal(given ? given : "", numbered(number).text);
            else
                assert_null(given);
        }
    }
}

TEST(names_that_want_one_slot_are_kept_apart_as_far_as_the_search_goes)
{
    struct name names[GT_NAME_PROBES + 1];
    gt_u32 last_home = GT_NO_NAME - GT_NAME_PROBES - 1;
    for (unsigned number = 0, found = 0; found < COUNT_OF(names); number++) {
        names[found] = numbered(number);
        found += gt_name_home(gt_name_hash(names[found].text)) == last_home;
    }

    open_rig();
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < GT_NAME_PROBES; i++)
            assert_string_equal(launch(names[i].text), names[i].text);
        assert_null(launch(names[GT_NAME_PROBES].text));
    }
}

/* The name's sender has taken the slot, and has then been descheduled. */
TEST(nobody_waits_for_a_name_that_another_writer_is_sending)
{
    open_rig();
    gt_u64 hash = gt_name_hash("shared");
    rig_directory()->names[gt_name_home(hash)] = gt_name_key(hash) ^ GT_NAME_SENT;
    assert_string_equal(launch("shared"), "shared");
}

/* Valid until the next call. */
static const char *said_while_draining(void)
{
    static char text[1024];
    FILE *file = tmpfile();
    int shown = dup(STDERR_FILENO);
    if (!file || shown < 0)
        abort();

    dup2(fileno(file), STDERR_FILENO);
    rig_drain();
    dup2(shown, STDERR_FILENO);
    close(shown);

    ssize_t length = pread(fileno(file), text, sizeof text - 1, 0);
    text[MAX(length, 0)] = '\0';
    fclose(file);
    return text;
}

TEST(a_kernel_of_another_layout_leaves_its_number_and_the_host_says_so_once)
{
    open_rig();
    gt_u64 *word = (gt_u64 *)rig.device.control;

    /* An older library has no such word. */
    gt_device other = rig.device;
    other.layout = 2;
    assert_false(gt_lane_open(other, true).writer.writing);
    assert_int_equal(*word, 0);

    /* A newer one may give the rest of the handle any meaning. */
    other = (gt_device){GT_LAYOUT_VERSION + 1, GT_BACKEND_CPU, 1, rig.device.control, ~0U, ~0U};
    assert_false(gt_lane_open(other, true).writer.writing);
    assert_int_equal(*word, GT_LAYOUT_VERSION);

    *word = UINT64_MAX;
    assert_string_equal(said_while_draining(), "");
    *word = 77;
    const char *said = said_while_draining();
    assert_contains(said, "compiled for lane layout 77");
    assert_contains(said, "recompile");
    assert_string_equal(said_while_draining(), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_name_travels_once, close_rig),
        cmocka_unit_test_teardown(names_of_every_length_and_byte_arrive_and_long_ones_are_cut,
                                  close_rig),
        cmocka_unit_test_teardown(past_the_limit_kernels_are_unnamed_and_none_takes_anothers_name,
                                  close_rig),
        cmocka_unit_test_teardown(names_that_want_one_slot_are_kept_apart_as_far_as_the_search_goes,
                                  close_rig),
        cmocka_unit_test_teardown(nobody_waits_for_a_name_that_another_writer_is_sending,
                                  close_rig),
        cmocka_unit_test_teardown(
            a_kernel_of_another_layout_leaves_its_number_and_the_host_says_so_once, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
