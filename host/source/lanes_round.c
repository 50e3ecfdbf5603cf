/* Going round a tap's lanes: finding those in use, giving each its turn, and counting losses. */
#include <stdlib.h>
#include <string.h>

#include "source/lane.h"

enum { GROUP_LANES = 32, MAILBOX_PARTS = 4, LEAST_IN_A_PART = 256 };

static struct used_lane used_lane_of(const struct lanes *lanes, struct lane *lane)
{
    uint32_t records = lanes->setup.rings->records;
    return (struct used_lane){lane_slot(lane, lane->tail, records), lane,
                              (uint32_t)GT_LAP(lane->tail, records), lane->tail < lane->vouched};
}

static void find_new_lanes(struct lanes *lanes)
{
    const struct rings *rings = lanes->setup.rings;
    const gt_u64 *flags = rings_used_flags(rings);

    for (uint32_t index = 0; lanes->used.count < rings->lanes && index < rings->lanes; index++) {
        if (lanes->is_used[index] || !__atomic_load_n(&flags[index], __ATOMIC_RELAXED))
            continue;

        struct lane *lane = calloc(1, sizeof *lane);
        struct used_lane *used = lane ? vector_push(&lanes->used, struct used_lane) : NULL;
        if (!used) {
            free(lane);
            SAY_ONCE("out of memory: some lanes are not being read");
            return;
        }

        lane->index = index;
        lane->mailbox = rings_mailbox(rings, index);
        lane->next_place = NOWHERE;
        lane_forget_claim(lanes, lane);
        lanes->is_used[index] = true;
        *used = used_lane_of(lanes, lane);
    }
}

/* How far a sealed count is ahead of `seen`; 0 if it is behind, unwritten or spoiled. */
static uint64_t count_ahead(const gt_u64 *word, uint64_t seen)
{
    gt_u64 sealed = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    uint64_t ahead = (sealed - seen) & GT_COUNT_MASK;
    return sealed == GT_SEAL(sealed) && ahead <= GT_COUNT_MASK / 2 ? ahead : 0;
}

static uint64_t count_take(const gt_u64 *word, uint64_t *seen)
{
    uint64_t ahead = count_ahead(word, *seen);
    *seen += ahead;
    return ahead;
}

static void read_mailbox(struct lanes *lanes, struct lane *lane)
{
    struct gt_mailbox *mailbox = lane->mailbox;

    /* The acquire pairs with gt_vouch. */
    uint64_t unread = count_ahead(&mailbox->head, lane->tail);
    if (unread <= lanes->setup.rings->records)
        lane->vouched = lane->tail + unread;

    double waited_ticks = (double)count_take(&mailbox->waited_ticks, &lane->waited_ticks);
    lanes->tallies[TALLY_WAITED_NS] += (uint64_t)(waited_ticks * lanes->clock.ns_per_tick);
    lanes->tallies[TALLY_DROPPED] += count_take(&mailbox->dropped, &lane->dropped);
    lanes->tallies[TALLY_PAUSED] += count_take(&mailbox->paused, &lane->paused);

    /* Mends a tail that a stray store has hit. */
    lanes_publish_tail(lanes, mailbox, lane->tail);
}

static void read_board(struct lanes *lanes)
{
    const struct gt_board *board = rings_board(lanes->setup.rings);
    for (size_t i = 0; i < GT_UNCLAIMED_WORDS; i++)
        lanes->tallies[TALLY_UNCLAIMED] += count_take(&board->unclaimed[i], &lanes->unclaimed);

    struct device *device = catalog_device(lanes->setup.catalog, lanes->device);
    int64_t step_ticks = (int64_t)count_ahead(&board->timer_step, 0);
    if (step_ticks) {
        lanes->clock.step_ticks = step_ticks;
        device->timer_step_ns = (int64_t)((double)step_ticks * lanes->clock.nominal_ns_per_tick);
    }

    if (lanes->clock.started)
        device->clock_error_ns = lanes_error_at_ns(lanes, lanes->setup.now_ns());
    device->clock_resets = MAX(device->clock_resets, lanes->clock.resets);
}

static bool stays_awake_for_echo(struct lanes *lanes)
{
    struct echo_news news = lanes->echo_news;
    lanes->echo_news = (struct echo_news){0};
    if (!lanes->clock.started || !(news.due || lanes->echo_watch.watching))
        return false;

    int64_t now_ns = lanes->setup.now_ns();
    news.error_ns = lanes_error_at_ns(lanes, now_ns);
    return echo_watch_update(&lanes->echo_watch, news, now_ns);
}

/* Lists the lanes that have a record. No load here waits for another. */
static size_t find_due(struct used_lane *first, size_t count, struct used_lane **due)
{
    size_t due_count = 0;
    for (struct used_lane *used = first; used < first + count; used++) {
        uint64_t half = __atomic_load_n(&used->slot->first, __ATOMIC_RELAXED);
        due[due_count] = used;
        due_count += used->is_vouched | (half >> GT_LAP_SHIFT == used->lap);
    }
    return due_count;
}

/* Most turns are short, and would be mostly misses: the lane's state, then what that points to. */
static void prefetch_due(struct used_lane *const *due, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t offset = 0; offset < offsetof(struct lane, self_time.history); offset += 64)
            PREFETCH((const char *)due[i]->lane + offset);

    for (size_t i = 0; i < count; i++) {
        PREFETCH(&due[i]->lane->mailbox->tail, 1);
        PREFETCH(due[i]->slot + 4);
        self_time_prefetch(&due[i]->lane->self_time);
    }
}

/* Returns how many records it took. */
static uint64_t give_turn(struct lanes *lanes, struct used_lane *used)
{
    struct lane *lane = used->lane;
    uint64_t before = lane->tail;
    lane_decode(lanes, lane);
    uint64_t taken = lane->tail - before;
    lanes->echo_news.due |= taken && lane->tail + taken + taken / 2 >= lane->echo_due;
    *used = used_lane_of(lanes, lane);
    return taken;
}

/* Returns the most records that one lane had. */
static uint64_t go_round(struct lanes *lanes)
{
    uint64_t most_taken = 0;
    for (size_t done = 0; done < lanes->used.count; done += GROUP_LANES) {
        struct used_lane *due[GROUP_LANES];
        size_t count = find_due(vector_at(&lanes->used, struct used_lane, done),
                                MIN(lanes->used.count - done, GROUP_LANES), due);
        prefetch_due(due, count);
        for (size_t i = 0; i < count; i++) {
            uint64_t taken = give_turn(lanes, due[i]);
            most_taken = MAX(most_taken, taken);
        }
    }
    return most_taken;
}

/* Reading every mailbox takes several times as long as a round, so there are rounds in between. */
static uint64_t go_round_thoroughly(struct lanes *lanes)
{
    struct used_lane *all = lanes->used.items;
    size_t count = lanes->used.count;
    size_t part = MAX(count / MAILBOX_PARTS + 1, LEAST_IN_A_PART);
    uint64_t most_taken = 0;

    for (size_t first = 0; first < count; first += part) {
        for (size_t i = first; i < MIN(first + part, count); i++) {
            read_mailbox(lanes, all[i].lane);
            all[i].is_vouched = all[i].lane->tail < all[i].lane->vouched;
        }

        uint64_t taken = go_round(lanes);
        most_taken = MAX(most_taken, taken);
    }
    return most_taken;
}

enum pressure lanes_drain(struct source *source, bool thorough)
{
    struct lanes *lanes = lanes_of(source);
    find_new_lanes(lanes);
    lanes_look_at_clock(lanes);
    uint64_t most_taken = thorough ? go_round_thoroughly(lanes) : go_round(lanes);

    if (thorough)
        read_board(lanes);
    for (enum tally tally = 0; tally < TALLIES; tally++)
        sink_tally(lanes->setup.sink, tally, lanes->tallies[tally]);
    memset(lanes->tallies, 0, sizeof lanes->tallies);

    if (stays_awake_for_echo(lanes))
        return PRESSURE_HEAVY;
    if (most_taken == 0)
        return PRESSURE_IDLE;
    return most_taken < lanes->setup.rings->records / 16 ? PRESSURE_LIGHT : PRESSURE_HEAVY;
}
