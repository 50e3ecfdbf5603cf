/* The writer's slow path: getting room in the ring, or leaving records out when there is none. */
#ifndef GPUTAP_DEVICE_RING_H
#define GPUTAP_DEVICE_RING_H

#include "target.h"

#define GT_RECORD_BYTES 16u
#define GT_HIGH_PAYLOAD_BITS (GT_PAYLOAD_BITS - 32)
#define GT_HIGH_PAYLOAD_MASK ((1u << GT_HIGH_PAYLOAD_BITS) - 1)

/* A run of slots, all in one lap, that the writer may fill without asking. It never crosses a
 * 4 GiB boundary, so that moving the cursor is a 32-bit addition. */
struct gt_window {
    gt_u64 cursor; /* the next slot's address, less a slot in its low half */
    gt_u32 limit;  /* that low half, once the last slot is written */
    gt_u32 stamp;  /* the lap, placed as in a half's high word, and ones over the payload */
};

GT_INLINE struct gt_window gt_window_at(gt_u64 address, gt_u32 records, gt_u32 lap)
{
    struct gt_window window;
    window.cursor = address >> 32 << 32 | (gt_u32)(address - GT_RECORD_BYTES);
    window.limit = (gt_u32)window.cursor + records * GT_RECORD_BYTES;
    window.stamp = lap << (GT_LAP_SHIFT - 32) | GT_HIGH_PAYLOAD_MASK;
    return window;
}

/* Stamp and label both have ones over the payload, and only there. That lets a single three-input
 * logic instruction mask the payload and add the lap and the label. */
GT_INLINE gt_u64 gt_half(gt_u32 stamp, gt_u32 half_label, gt_u64 payload)
{
    gt_u32 label = half_label << GT_HIGH_PAYLOAD_BITS | GT_HIGH_PAYLOAD_MASK;
    gt_u32 high = ((gt_u32)(payload >> 32) & stamp & label) | (stamp ^ label);
    return (gt_u64)high << 32 | (gt_u32)payload;
}

/* The second payload of a wide pair; the first is `wide` itself. */
GT_INLINE gt_u64 gt_wide_rest(gt_u64 wide, gt_u32 narrow)
{
    return wide >> GT_PAYLOAD_BITS << 32 | narrow;
}

GT_INLINE struct gt_directory *gt_directory_of(const struct gt_lane_state *state)
{
    return (struct gt_directory *)state->directory;
}

GT_INLINE struct gt_mailbox *gt_mailbox_of(const struct gt_lane_state *state)
{
    return (struct gt_mailbox *)state->mailbox;
}

GT_INLINE gt_u32 gt_min(gt_u32 a, gt_u32 b)
{
    return a < b ? a : b;
}

GT_INLINE gt_u32 gt_head_slot(const struct gt_lane_state *state)
{
    return (gt_u32)state->window_end & (gt_directory_of(state)->ring_records - 1);
}

GT_INLINE gt_u64 gt_head_address(const struct gt_lane_state *state)
{
    return state->mailbox + sizeof(struct gt_mailbox) +
           (gt_u64)gt_head_slot(state) * GT_RECORD_BYTES;
}

/* The slots from the head to the ring's end, or to a 4 GiB boundary if that comes first. */
GT_INLINE gt_u32 gt_run_records(const struct gt_lane_state *state)
{
    return gt_min(gt_directory_of(state)->ring_records - gt_head_slot(state),
                  ~(gt_u32)gt_head_address(state) / GT_RECORD_BYTES + 1);
}

/* The window of `records` slots that starts at the head. */
GT_INLINE struct gt_window gt_window_take(struct gt_lane_state *state, gt_u32 records)
{
    gt_u32 lap = GT_LAP(state->window_end, gt_directory_of(state)->ring_records);
    struct gt_window window = gt_window_at(gt_head_address(state), records, lap);
    state->window_end += records;
    return window;
}

GT_INLINE struct gt_record gt_note(gt_u32 note, gt_u64 first, gt_u64 second)
{
    struct gt_record lapless = {gt_half(GT_HIGH_PAYLOAD_MASK, note, first),
                                gt_half(GT_HIGH_PAYLOAD_MASK, 0, second)};
    return lapless;
}

GT_INLINE void gt_append(struct gt_lane_state *state, struct gt_record note)
{
    gt_u64 address = gt_head_address(state);
    gt_u64 lap = GT_LAP(state->window_end++, gt_directory_of(state)->ring_records);
    gt_store_record(address, note.first | lap << GT_LAP_SHIFT, note.second | lap << GT_LAP_SHIFT);
}

/* Keeps a note until there is room for it. */
GT_INLINE void gt_stage(struct gt_lane_state *state, gt_u32 note, gt_u64 first, gt_u64 second)
{
    state->staged[state->staged_count++] = gt_note(note, first, second);
}

/* Whether the claim has been written to the ring. */
GT_INLINE bool gt_announced(const struct gt_lane_state *state)
{
    return state->staged_count == 1;
}

/* Lets the host step over slots that a stray store has spoiled. Pairs with its acquire load. */
GT_INLINE void gt_vouch(struct gt_lane_state *state)
{
    gt_store_release(&gt_mailbox_of(state)->head, GT_SEAL(state->window_end));
}

/* Returns the slots that may be written, or 0 if they are too few to be worth it. The acquire
 * pairs with the host's release of the tail: it has read every slot that is now handed back. */
GT_INLINE gt_u32 gt_read_room(struct gt_lane_state *state)
{
    gt_u64 tail = gt_load_acquire(&gt_mailbox_of(state)->tail);
    if (tail != state->tail)
        state->gave_up = 0;
    state->tail = tail;

    /* A paused or spoiled tail makes `used` huge. */
    gt_u32 ring_records = gt_directory_of(state)->ring_records;
    gt_u64 used = state->window_end - tail;
    gt_u32 wanted = state->in_gap ? ring_records / 2 : GT_REFILL_RECORDS + GT_RESERVED_RECORDS;
    return used <= ring_records - wanted ? ring_records - (gt_u32)used - GT_RESERVED_RECORDS : 0;
}

/* Reads the room and, if the tap says so, waits for some. A ring may be full because the host is
 * stuck at a spoiled slot, so each look that finds it so vouches for what has been written. */
GT_INLINE gt_u32 gt_find_room(struct gt_lane_state *state)
{
    gt_u64 wait_ticks = gt_directory_of(state)->wait_ticks;
    gt_u64 waited = 0;
    gt_u32 room;

    for (;; gt_nap(), waited = gt_timer() - state->tail_time) {
        room = gt_read_room(state);
        if (room)
            break;

        gt_vouch(state);
        state->gave_up |= waited >= wait_ticks;
        if (state->gave_up || (state->tail & GT_TAIL_PAUSED))
            break;
    }

    if (waited) {
        state->waited_ticks += waited;
        gt_store(&gt_mailbox_of(state)->waited_ticks, GT_SEAL(state->waited_ticks));
    }
    return room;
}

GT_INLINE void gt_stage_resumption(struct gt_lane_state *state)
{
    gt_stage(state, GT_NOTE_RESUME_TAG, state->operation,
             gt_wide_rest(state->operation, state->channel));
    gt_stage(state, GT_NOTE_RESUME_ROLE, state->role, 0);
    gt_stage(state, GT_NOTE_RESUME, state->lost_sites, gt_timer());
    state->in_gap = 0;
    state->lost_sites = 0;
}

/* Writes what the host has yet to hear, and returns a window of at least `records` slots. */
GT_INLINE struct gt_window gt_grant(struct gt_lane_state *state, gt_u32 room, gt_u32 records)
{
    const struct gt_directory *directory = gt_directory_of(state);
    gt_u64 room_end = state->window_end + room;

    /* The echo attests that the timer was read after the beacon. A timer read is no memory access,
     * so it takes the branch, not the acquire, to hold it back. The beacon is never 0. */
    gt_u64 beacon = gt_load_acquire(&((const struct gt_board *)directory->board)->beacon);
    state->staged[0] = gt_note(GT_NOTE_PAD, 0, 0);
    if (beacon)
        state->staged[0] = gt_note(GT_NOTE_ECHO, beacon, gt_timer());

    if (state->in_gap)
        gt_stage_resumption(state);

    GT_NO_UNROLL
    for (gt_u32 next = 0; next < state->staged_count || gt_run_records(state) < records; next++)
        gt_append(state,
                  next < state->staged_count ? state->staged[next] : gt_note(GT_NOTE_PAD, 0, 0));
    state->staged_count = 1;

    gt_u32 length = gt_min(gt_run_records(state), (gt_u32)(room_end - state->window_end));
    return gt_window_take(state, gt_min(length, GT_WINDOW_RECORDS));
}

/* Counts records as left out, and returns a window over the spill slots, so that the hot path
 * needs no second branch. The marker goes in at the gap's start: the writer may never write
 * again, and the host must not go on believing that its spans are open. */
GT_INLINE struct gt_window gt_leave_out(struct gt_lane_state *state, gt_u32 records,
                                        gt_u64 site_bit)
{
    if (!state->in_gap && gt_announced(state))
        gt_append(state, gt_note(GT_NOTE_GAP, 0, gt_timer()));
    state->in_gap = 1;
    state->lost_sites |= site_bit;

    if (state->tail & GT_TAIL_PAUSED) {
        state->paused += records;
        gt_store(&gt_mailbox_of(state)->paused, GT_SEAL(state->paused));
    } else {
        state->dropped += records;
        gt_store(&gt_mailbox_of(state)->dropped, GT_SEAL(state->dropped));
    }
    return gt_window_at((gt_u64)state->spill, records, 0);
}

/* Called when the window has only `left_bytes`, too few for `records` (1 or 2). */
GT_COLD struct gt_window gt_refill(struct gt_lane_state *state, gt_u32 left_bytes, gt_u32 records,
                                   gt_u64 site_bit)
{
    state->window_end -= left_bytes / GT_RECORD_BYTES;

    /* Reading the tail is a round trip over the bus: too dear for each record left out. */
    gt_u64 now = gt_timer();
    if (!state->in_gap || now - state->tail_time >= gt_directory_of(state)->retry_ticks) {
        state->tail_time = now;
        gt_u32 room = gt_find_room(state);
        if (room)
            return gt_grant(state, room, records);
    }
    return gt_leave_out(state, records, site_bit);
}

#endif
