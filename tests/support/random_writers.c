/* The random programs. A writer learns from its lane's counts which records were left out. */
#include "support/random_writers.h"

#include <stdlib.h>

struct random_writers writers;

/* Some share a GT_SITE_BIT. */
static const gt_u32 sites[] = {0, 1, 2, 53, 54, 700, 16000};
static const char *const kernels[] = {"first", "second", "a third with a rather longer name"};

struct program {
    gt_lane lane;
    uint32_t index;
    struct lane_truth *truth;
    struct expected_event claim; /* what every event has of the claim, the role and the tag */
    uint64_t left_out_before;
};

static uint64_t below(uint64_t bound)
{
    return world_random_below(bound);
}

static uint64_t count_left_out(const struct program *program)
{
    const gt_u64 *counts = rig_state(program->index)->counts;
    return counts[GT_COUNT_DROPPED] + counts[GT_COUNT_PAUSED];
}

static bool is_staging(const struct program *program)
{
    return program->lane.writer.stream.lane & GT_LANE_STAGING;
}

static void before_macro(struct program *program)
{
    program->left_out_before = count_left_out(program);
    program->truth->quiet_since_ns = INT64_MAX;
}

/* Returns whether the macro's records were kept. */
static bool after_macro(struct program *program, uint64_t records)
{
    bool is_kept = count_left_out(program) == program->left_out_before;
    writers.written += records;
    writers.left_out += is_kept ? 0 : records;
    program->truth->in_gap = is_staging(program);
    program->truth->quiet_since_ns = simulation.now_ns;
    return is_kept;
}

/* The host may have the event before the macro returns, so it is expected first. */
static void before_event(struct program *program, struct expected_event event)
{
    event.end_ns = simulation.now_ns;
    event.role = program->claim.role;
    event.operation = program->claim.operation;
    struct expected_event *expected = vector_push(&program->truth->expected, struct expected_event);
    if (!expected)
        abort();
    *expected = event;
    before_macro(program);
}

static bool after_event(struct program *program, uint64_t records)
{
    bool is_kept = after_macro(program, records);
    program->truth->expected.count -= !is_kept;
    return is_kept;
}

static struct expected_event new_event(const struct program *program, enum event_kind kind)
{
    struct expected_event event = program->claim;
    event.kind = kind;
    event.site = sites[below(COUNT_OF(sites))];
    event.earliest_start_ns = event.latest_start_ns =
        simulation.now_ns - (kind == EVENT_SPAN ? (int64_t)below(1000) : 0);
    return event;
}

static void give_up_site(struct lane_truth *truth, gt_u32 site)
{
    for (size_t i = 0; i < truth->depth; i++)
        truth->open[i].is_given_up |= GT_SITE_BIT(truth->open[i].site) == GT_SITE_BIT(site);
}

static void write_span(struct program *program)
{
    struct expected_event span = new_event(program, EVENT_SPAN);
    span.value = below(3) ? 0 : 1 + below(UINT32_MAX);
    before_event(program, span);
    if (span.value)
        GT_SPAN_VALUE(program->lane, span.site, (gt_time)span.latest_start_ns, (gt_u32)span.value);
    else
        GT_SPAN(program->lane, span.site, (gt_time)span.latest_start_ns);
    after_event(program, span.value ? 2 : 1);
}

static void write_begin(struct program *program)
{
    struct lane_truth *truth = program->truth;
    if (truth->depth == RANDOM_MAX_DEPTH)
        return;

    struct expected_event span = new_event(program, EVENT_SPAN);
    span.value = below(2) ? 0 : 1 + below(UINT32_MAX);
    span.earliest_start_ns = simulation.now_ns;
    before_macro(program);
    if (span.value)
        GT_BEGIN_VALUE(program->lane, span.site, span.value);
    else
        GT_BEGIN(program->lane, span.site);

    span.latest_start_ns = simulation.now_ns;
    truth->open[truth->depth++] = span;
    if (!after_macro(program, 1))
        give_up_site(truth, span.site);
}

/* Ends the latest open span of some site, which need not be the innermost. */
static void write_end(struct program *program)
{
    struct lane_truth *truth = program->truth;
    if (truth->depth == 0)
        return;

    gt_u32 site = truth->open[below(4) ? truth->depth - 1 : below(truth->depth)].site;
    size_t index = truth->depth - 1;
    while (truth->open[index].site != site)
        index--;

    struct expected_event span = truth->open[index];
    for (truth->depth--; index < truth->depth; index++)
        truth->open[index] = truth->open[index + 1];

    if (span.is_given_up)
        before_macro(program);
    else
        before_event(program, span);
    GT_END(program->lane, site);
    if (!(span.is_given_up ? after_macro(program, 1) : after_event(program, 1)))
        give_up_site(truth, site);
}

static void write_counter(struct program *program)
{
    bool is_wide = below(2);
    struct expected_event counter = new_event(program, EVENT_COUNTER);
    counter.value = below(1000) | (uint64_t)is_wide << 60;
    before_event(program, counter);
    GT_COUNTER(program->lane, counter.site, (gt_i64)counter.value);
    after_event(program, is_wide ? 2 : 1);
}

static void write_accumulated(struct program *program)
{
    bool is_wide = below(2);
    struct expected_event sum = new_event(program, EVENT_SPAN);
    sum.turns = 1 + below(1 << 20) + ((uint64_t)is_wide << 30);
    gt_accumulator accumulator = {(gt_u64)(simulation.now_ns - sum.latest_start_ns),
                                  (gt_u32)sum.turns, 0};
    before_event(program, sum);
    GT_SPAN_ACCUMULATED(program->lane, sum.site, accumulator);
    after_event(program, is_wide ? 2 : 1);
}

static void write_role(struct program *program)
{
    program->claim.role = 1 + (uint32_t)below(2);
    before_macro(program);
    GT_ROLE(program->lane, program->claim.role - 1);
    after_macro(program, 1);
}

static void write_tag(struct program *program)
{
    program->claim.operation = below(2) ? 0 : below(UINT64_MAX);
    before_macro(program);
    GT_TAG(program->lane, program->claim.operation, 0);
    after_macro(program, 1);
}

static void skip_an_iteration(struct program *program)
{
    GT_ONE_IN(program->lane, 2);
    GT_ONE_IN(program->lane, 2);
    GT_MARK(program->lane, 0);
    if (below(2))
        write_tag(program);

    before_macro(program);
    GT_EVERY(program->lane);
    after_macro(program, 1);
}

static void take_steps(struct program *program, uint64_t count)
{
    static void (*const steps[])(struct program *) = {
        write_span,  write_span,    write_span,        write_span, write_span,       write_begin,
        write_begin, write_begin,   write_end,         write_end,  write_end,        write_end,
        write_role,  write_counter, write_accumulated, write_tag,  skip_an_iteration};

    for (; count > 0; count--) {
        if (below(4) == 0)
            world_sleep((int64_t)below(8 * (uint64_t)writers.pace_ns));
        steps[below(COUNT_OF(steps))](program);
    }
}

/* Returns false if every lane is taken. */
static bool open_lane(struct program *program)
{
    world_become_another_thread();
    simulation.block = below(2 * (uint64_t)rig.pool.lanes);
    program->claim = (struct expected_event){.kernel = kernels[below(COUNT_OF(kernels))],
                                             .block = (uint32_t)simulation.block};
    program->lane = gt_lane_open_as(rig.device, true, program->claim.kernel);
    if (!program->lane.writer.writing) {
        writers.unclaimed++;
        return false;
    }

    program->index = program->lane.writer.stream.lane / (uint32_t)sizeof(struct gt_lane_state);
    program->truth = &writers.lanes[program->index];
    writers.staged_claims += is_staging(program);
    return true;
}

/* Nothing sets the writer aside once it has given the lane back, so the truth is still its own. */
static void close_lane(struct program *program)
{
    writers.closes_in_gaps += is_staging(program);
    before_macro(program);
    GT_CLOSE(program->lane);
    program->truth->depth = 0;
    program->truth->quiet_since_ns = simulation.now_ns;
}

void random_writer(void)
{
    static const uint64_t longest_claims[] = {1, 4, 40, 400};
    while (!writers.is_stopping) {
        struct program program;
        if (open_lane(&program)) {
            take_steps(&program, below(longest_claims[below(COUNT_OF(longest_claims))]));
            close_lane(&program);
        }
        world_sleep((int64_t)below(8 * (uint64_t)writers.pace_ns));
    }
}

void hanging_writer(void)
{
    struct program program;
    while (!open_lane(&program))
        world_sleep(writers.pace_ns);
    take_steps(&program, below(100));
    write_begin(&program);

    writers.hung_lane = program.index;
    while (!writers.is_stopping)
        world_sleep(NS_PER_MS);
    writers.hung_lane = NONE;

    take_steps(&program, 200);
    close_lane(&program);
}

void random_writers_open(int64_t pace_ns)
{
    writers = (struct random_writers){.pace_ns = pace_ns,
                                      .lanes = calloc(rig.pool.lanes, sizeof *writers.lanes),
                                      .hung_lane = NONE};
    if (!writers.lanes)
        abort();
    simulation.blocks = 2 * (uint64_t)rig.pool.lanes;
    simulation.sm_number = 1;
}

void random_writers_close(void)
{
    for (uint32_t lane = 0; writers.lanes && lane < rig.pool.lanes; lane++)
        vector_free(&writers.lanes[lane].expected);
    free(writers.lanes);
    writers.lanes = NULL;
}
