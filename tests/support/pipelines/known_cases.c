/* The five pipelines whose limits were measured on CPU lanes. */
#include "support/pipelines/families.h"
#include "support/pipelines/generate.h"

static const struct settings {
    uint32_t consumers, depth, burst;
    double load_us, mma_us, fixup_us, store_us;
} cases[KNOWN_CASES] = {
    [CASE_SLOW_LOADER] = {4, 16, 0, 1000, 3000, 0, 300},
    [CASE_SERIAL_FIXUP] = {4, 16, 0, 300, 2000, 1000, 300},
    [CASE_SHALLOW_QUEUE] = {4, 2, 0, 500, 2000, 0, 300},
    [CASE_BURSTS] = {1, 2, 8, 500, 600, 0, 100},
    [CASE_SLOW_MMA] = {4, 16, 0, 300, 3000, 0, 300},
};

struct workload known_case(enum known_case which)
{
    const struct settings *settings = &cases[which];
    struct role_plan loader = {.name = "loader",
                               .stage = "load",
                               .lanes = 1,
                               .stage_ns = settings->load_us * 1000,
                               .burst = settings->burst,
                               .burst_share = 1,
                               .out = {.item = "tile",
                                       .slot = "slot",
                                       .depth = settings->depth,
                                       .slot_first = true,
                                       .freed_late = true,
                                       .has_end = true}};
    struct role_plan consumer = {.name = "consumer",
                                 .stage = "mma",
                                 .lanes = settings->consumers,
                                 .stage_ns = settings->mma_us * 1000,
                                 .second = settings->fixup_us > 0 ? "fixup" : NULL,
                                 .second_ns = settings->fixup_us * 1000,
                                 .second_kind = SECOND_IN_ORDER,
                                 .turn = "turn",
                                 .out.item = "result"};
    struct role_plan storer = {
        .name = "storer", .stage = "store", .lanes = 1, .stage_ns = settings->store_us * 1000};

    struct workload workload = {.seed = which,
                                .has_roles = true,
                                .jitter = 0.005,
                                .wake_ns = 15000,
                                .check_ns = 200,
                                .gap_ns = 2000};
    build_pipeline(&workload, &(struct pipeline_plan){.items = 600,
                                                      .role_count = 3,
                                                      .roles = {loader, consumer, storer}});
    return workload;
}
