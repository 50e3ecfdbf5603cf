/* What the GPU tests share: one tap, and running only where there is a GPU. */
#ifndef GPU_FIXTURE_H
#define GPU_FIXTURE_H

#include "gpu/script.h"
#include "support/live.h"

#define GPU_TEST(name) cmocka_unit_test_setup_teardown(name, start_up, clean_up)
#define OPEN_TAP(tap, ...) open_script_tap(tap, (struct gt_tap_options){.size = 0, __VA_ARGS__})

enum { EXIT_SKIPPED = 77, BLOCKS = 4, H100_SMS = 132 };

static gt_tap *tap;

static inline gt_device open_script_tap(gt_tap **opened, struct gt_tap_options options)
{
    static const char *const sites[] = {"work", "held", "outer", "cycled"};
    options.size = sizeof options;
    options.backend = script_backend();
    options.device = GT_INDEX(0);
    options.site_names = options.site_names ? options.site_names : sites;
    options.site_count = options.site_count ? options.site_count : SCRIPT_SITES;

    assert_ok(gt_tap_open(&options, opened));
    return gt_tap_device(*opened);
}

static inline int start_up(void **state)
{
    (void)state;
    return gt_init(NULL);
}

static inline int clean_up(void **state)
{
    (void)state;
    bool in_time = script_finish();
    bool freed = gt_tap_free(tap) == GT_OK;
    tap = NULL;
    gt_shutdown();
    return !in_time || !freed;
}

/* A real GPU takes no notice. */
static inline void have_the_stand_in(const char *variable)
{
    setenv(variable, "1", 1);
}

static inline void skip_without_gpu(void)
{
    struct gt_tap_options options = {
        .size = sizeof options, .backend = script_backend(), .lanes = 1};
    start_up(NULL);
    if (gt_tap_open(&options, &tap) == GT_ERROR_UNAVAILABLE) {
        fprintf(stderr, "skipped: %s\n", gt_last_error());
        exit(EXIT_SKIPPED);
    }
    clean_up(NULL);
}

/* That each of `written` records is accounted for. Returns how many were dropped. */
static inline uint64_t assert_accounted_for(uint64_t written)
{
    const struct gt_loss *loss = gt_snapshot_loss(look());
    assert_int_equal(loss->invalid, 0);
    assert_int_equal(loss->delivered + loss->dropped, written);
    return loss->dropped;
}

static inline void assert_all_delivered(uint64_t written)
{
    assert_int_equal(assert_accounted_for(written), 0);
    assert_int_equal(gt_snapshot_loss(latest_snapshot)->unpaired, 0);
    assert_null(gt_snapshot_open(latest_snapshot, 0));
}

static inline uint64_t records_of_work(struct script script, uint64_t spans)
{
    uint64_t with_values = (spans + SCRIPT_MIX_SPANS - 1) / SCRIPT_MIX_SPANS;
    uint64_t begun = (spans + SCRIPT_MIX_SPANS - 2) / SCRIPT_MIX_SPANS;
    return spans + (script.mixes_spans ? with_values + begun : 0);
}

/* What the script's writers write to its first tap. */
static inline uint64_t records_of(struct script script)
{
    uint64_t work = records_of_work(script, script.spans);
    uint64_t in_phases = script.phases ? script.phases * (work + 2) : work;
    uint64_t in_blocks = (script.blocks - script.busy_blocks) * (2 + in_phases) +
                         script.busy_blocks * (2 + records_of_work(script, script.busy_spans));
    return in_blocks * (script.warps ? script.warps : 1);
}

#endif
