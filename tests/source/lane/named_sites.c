/* Sites and roles that are named in the kernel, as C has them looked up. */
#include "base/random.h"
#include "support/rig.h"
#include "support/test.h"

struct name {
    char text[80];
};

static struct name numbered(unsigned number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "name %u", number);
    return name;
}

static gt_lane open_lane(uint32_t lane_records)
{
    rig_open((struct rig_options){.pool = {1, lane_records, 0}});
    return gt_lane_open(rig.device, true);
}

static const struct site *site_of(size_t event)
{
    return catalog_site(&rig.catalog, rig_event(event)->site);
}

TEST(a_span_has_the_line_and_the_class_of_its_begin)
{
    gt_lane lane = open_lane(256);
    GT_ROLE(lane, "consumer");
    for (int turn = 0; turn < 3; turn++) {
        GT_BEGIN(lane, GT_WAIT("outer"));
        GT_BEGIN(lane, GT_IDLE("inner"));
        simulation.now_ns += 10;
        GT_END(lane, "outer");
        simulation.now_ns += 5;
        GT_END(lane, "inner");
    }

    const gt_snapshot *snapshot = rig_snapshot();
    const struct gt_statistics *outer = gt_snapshot_find(snapshot, "outer");
    const struct gt_statistics *inner = gt_snapshot_find(snapshot, "inner");
    assert_int_equal(outer->line, __LINE__ - 11);
    assert_string_equal(outer->file, __FILE__);
    assert_true(outer->site_class == GT_SITE_WAIT && inner->site_class == GT_SITE_IDLE);
    assert_true(outer->total_ns == 30 && inner->total_ns == 45);
    assert_string_equal(gt_snapshot_row(snapshot, GT_BY_LANE, 0)->role, "consumer");
    assert_int_equal(gt_snapshot_loss(snapshot)->unpaired, 0);
}

TEST(an_end_that_is_dropped_leaves_no_span_open_and_spares_the_others)
{
    gt_lane lane = open_lane(64);
    GT_BEGIN(lane, "kept");
    GT_BEGIN(lane, "lost");
    for (int i = 0; i < 1000; i++)
        GT_MARK(lane, "filler");
    GT_END(lane, "lost");

    for (int i = 0; i < 3; i++) {
        rig_drain();
        simulation.now_ns += NS_PER_MS;
        GT_MARK(lane, "filler");
    }
    const gt_snapshot *snapshot = rig_snapshot();
    assert_true(gt_snapshot_loss(snapshot)->dropped > 0);
    assert_string_equal(gt_snapshot_open(snapshot, 0)->name, "kept");
    assert_null(gt_snapshot_open(snapshot, 1));
}

TEST(no_name_takes_anothers_place_even_past_the_limit)
{
    gt_lane lane = open_lane(256);
    for (unsigned turn = 0; turn < 4 * GT_SITE_SLOTS; turn++) {
        unsigned number = turn % (2 * GT_SITE_SLOTS);
        struct name name = numbered(number);
        rig.events.count = 0;
        GT_MARK(lane, name.text);
        rig_drain();

        if (number < 3500 || strncmp(site_of(0)->name, "name", 4) == 0)
            assert_string_equal(site_of(0)->name, name.text);
    }
    assert_string_equal(site_of(0)->name, "site 16383 or above");
}

TEST(a_long_name_is_cut)
{
    gt_lane lane = open_lane(256);
    struct name name = {""};
    memset(name.text, 'x', sizeof name.text - 1);
    GT_MARK(lane, name.text);
    rig_drain();
    assert_int_equal(strlen(site_of(0)->name), GT_SITE_NAME_BYTES);
}

TEST(a_description_that_is_scribbled_on_costs_only_its_name)
{
    gt_lane lane = open_lane(256);
    GT_SPAN(lane, "load", GT_NOW());
    memset(pool_control(&rig.pool)->sites, 0xff, sizeof pool_control(&rig.pool)->sites);
    rig_drain();
    assert_int_equal(strlen(site_of(0)->name), (GT_SITE_NAME_BYTES + 1) * strlen("\uFFFD"));
    assert_int_equal(site_of(0)->site_class, GT_SITE_WORK);
}

/* A list's hash depends on its file's path, so every hash must work. */
TEST(lists_of_names_find_room_whatever_their_hashes)
{
    enum { LISTS = 4, NAMES = 500 };
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        bool is_taken[GT_SITE_SLOTS] = {false};
        for (int unit = 0; unit < LISTS; unit++) {
            uint64_t list = random_next(&seed);
            for (uint32_t place = 0; place < NAMES; place++) {
                uint64_t key = GT_LISTED_KEY(list, place);
                uint32_t probe = 0;
                while (probe < GT_SITE_PROBES && is_taken[GT_SITE_SLOT(key, probe)])
                    probe++;
                assert_true(probe < GT_SITE_PROBES);
                is_taken[GT_SITE_SLOT(key, probe)] = true;
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_of_names_find_room_whatever_their_hashes),
        cmocka_unit_test_teardown(a_span_has_the_line_and_the_class_of_its_begin, close_rig),
        cmocka_unit_test_teardown(an_end_that_is_dropped_leaves_no_span_open_and_spares_the_others,
                                  close_rig),
        cmocka_unit_test_teardown(no_name_takes_anothers_place_even_past_the_limit, close_rig),
        cmocka_unit_test_teardown(a_long_name_is_cut, close_rig),
        cmocka_unit_test_teardown(a_description_that_is_scribbled_on_costs_only_its_name,
                                  close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
