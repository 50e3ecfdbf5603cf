/* Reads what a tap's writers store outside their chunks: echoes, counts and a layout mismatch. */
#include "source/lane/lane.h"

bool lanes_read_echo(struct lanes *lanes)
{
    struct gt_record echo = record_load_halves(&pool_control(lanes->setup.pool)->echo);
    if (lanes->clock.exact ||
        (echo.first == lanes->echo.first && echo.second == lanes->echo.second))
        return false;

    /* A stray store, or halves of two different echoes, give a beacon that was never published. */
    struct decoder *decoder = lanes->decoders[0];
    int64_t now_ns = decoder_read_clock(decoder);
    int64_t beacon_ns = (int64_t)(echo.first ^ GT_ECHO_MIX(echo.second));
    if (beacon_ns < lanes->opened_ns || beacon_ns > now_ns) {
        if (lanes->clock.started || !echo.first || !echo.second)
            return false;

        /* No record is valid until the clock's fit starts, and no other echo may come. So use this
         * one, whose timestamp was at least taken after the tap was opened. */
        beacon_ns = lanes->opened_ns;
    }

    lanes->echo = echo;
    uint64_t resets = lanes->clock.resets;
    int64_t ticks = view_unwrap(&decoder->view, echo.second);
    clock_fit_echo(&lanes->clock, ticks, beacon_ns, now_ns);
    if (lanes->clock.resets != resets)
        lanes_distrust_earlier_spans(lanes, ticks);
    return true;
}

/* Returns a count, or 0 if it is unwritten or its check bits are wrong. */
static uint64_t load_sealed(const gt_u64 *word)
{
    gt_u64 sealed = __atomic_load_n(word, __ATOMIC_RELAXED);
    return sealed == GT_SEAL(sealed) ? sealed & GT_COUNT_MASK : 0;
}

/* Returns how far a count that wraps at `mask` is ahead of `*seen`, and updates `*seen`. */
static uint64_t take_count(const gt_u64 *word, uint64_t mask, uint64_t *seen)
{
    uint64_t count = load_sealed(word);
    uint64_t ahead = (count - *seen) & mask;
    ahead = count && ahead <= mask / 2 ? ahead : 0;
    *seen += ahead;
    return ahead;
}

void lanes_read_mailbox(struct lanes *lanes, struct lane *lane)
{
    const struct gt_mailbox *mailbox = pool_mailbox(lanes->setup.pool, lane->index);
    uint64_t added[GT_COUNTS];
    for (int which = 0; which < GT_COUNTS; which++)
        added[which] = take_count(&mailbox->counts[which], GT_COUNT_MASK, &lane->counts[which]);

    lanes->tickets.has_refused |= added[GT_COUNT_DROPPED] || added[GT_COUNT_WAITED_TICKS];

    uint64_t *counters = lanes->decoders[0]->counters;
    counters[COUNTER_DROPPED] += added[GT_COUNT_DROPPED];
    counters[COUNTER_PAUSED] += added[GT_COUNT_PAUSED];
    counters[COUNTER_WAITED_NS] +=
        (uint64_t)((double)added[GT_COUNT_WAITED_TICKS] * lanes->clock.ns_per_tick);
}

/* Keeps the smallest step: each kernel measures it, and an interruption can only lengthen it. */
static void read_timer_step(struct lanes *lanes, struct device *device)
{
    int64_t ticks = (int64_t)load_sealed(&pool_control(lanes->setup.pool)->timer_step);
    if (ticks == 0 || (lanes->step_ticks && ticks >= lanes->step_ticks))
        return;

    lanes->step_ticks = lanes->clock.step_ticks = ticks;
    device->timer_step_ns = (int64_t)((double)ticks * lanes->clock.nominal_ns_per_tick);
}

/* Warns of a kernel with another layout. A large number is ignored as a stray store. */
static void read_foreign_layout(const struct gt_control_block *control)
{
    gt_u64 layout = __atomic_load_n(&control->foreign_layout, __ATOMIC_RELAXED);
    if (layout > 0 && layout <= UINT16_MAX)
        LOG_WARNING_ONCE(
            "a kernel is not traced, since it was compiled for lane layout %llu and this "
            "library has layout %u: recompile it with this version's <gputap/device.h>",
            layout, GT_LAYOUT_VERSION);
}

void lanes_read_control_block(struct lanes *lanes)
{
    const struct gt_control_block *control = pool_control(lanes->setup.pool);
    for (size_t i = 0; i < GT_UNCLAIMED_WORDS; i++)
        lanes->decoders[0]->counters[COUNTER_UNCLAIMED] +=
            take_count(&control->unclaimed[i], GT_TICKET_MASK, &lanes->unclaimed);
    read_foreign_layout(control);

    struct device *device = catalog_device(lanes->setup.catalog, lanes->device);
    read_timer_step(lanes, device);
    if (lanes->clock.started)
        device->clock_error_ns = lanes_error_at_ns(lanes, lanes->setup.now_ns());
    device->clock_resets = MAX(device->clock_resets, lanes->clock.resets);
}
