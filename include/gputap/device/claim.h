/* Claiming a lane and giving it back. Neither waits for the host or for another writer. */
#ifndef GPUTAP_DEVICE_CLAIM_H
#define GPUTAP_DEVICE_CLAIM_H

#include "ring.h"

#define GT_TIMER_STEP_READS 256

/* Stores to the host may land in any order, so each count goes to a word of its own and the host
 * takes the greatest. A store is repeated only if it may have overwritten a later count. */
GT_INLINE void gt_count_unclaimed(struct gt_directory *directory)
{
    struct gt_board *board = (struct gt_board *)directory->board;
    gt_u64 count = gt_fetch_add(&directory->unclaimed, 1) + 1;
    gt_u64 stored;
    do {
        stored = count;
        gt_fence();
        gt_store(&board->unclaimed[stored % GT_UNCLAIMED_WORDS], GT_SEAL(stored));
        gt_fence();
        count = gt_load(&directory->unclaimed);
    } while (count - stored >= GT_UNCLAIMED_WORDS);
}

/* The tap's first writer watches the timer move twice, which takes two microseconds at most on
 * the coarsest GPUs. */
GT_INLINE void gt_measure_timer(struct gt_board *board)
{
    gt_u64 step = GT_COUNT_MASK;
    gt_u64 before = gt_timer();
    GT_NO_UNROLL
    for (int reads = 0, moves = 0; reads < GT_TIMER_STEP_READS && moves < 2; reads++) {
        gt_u64 now = gt_timer();
        if (now != before) {
            step = now - before < step ? now - before : step;
            moves++;
        }
        before = now;
    }

    if (step != GT_COUNT_MASK)
        gt_store(&board->timer_step, GT_SEAL(step));
}

/* Returns the lane's index, or `lanes` if none is free. A warp tries the same lane first in each
 * launch, so that a lane's statistics stay those of one block. CPU threads take turns. */
GT_INLINE gt_u32 gt_find_lane(struct gt_directory *directory, gt_u64 ticket)
{
    struct gt_lane_state *states = (struct gt_lane_state *)(directory + 1);
    gt_u32 lanes = directory->lanes;
    gt_u64 place = gt_block_index() + gt_block_count() * (gt_thread_index() / gt_warp_threads());
    gt_u32 index = (gt_u32)(gt_block_count() ? place : ticket) % lanes;

    for (gt_u32 tried = 0; tried < lanes && gt_load(&directory->claimed) < lanes; tried++) {
        /* The lock's acquire pairs with the release in gt_release. */
        if (!gt_load(&states[index].owned) && gt_try_lock(&states[index].owned))
            return index;
        index = index + 1 < lanes ? index + 1 : 0;
    }
    return lanes;
}

GT_INLINE gt_u64 gt_name_half(const char **name)
{
    gt_u64 half = 0;
    for (int byte = 0; byte < GT_NAME_BYTES_PER_HALF && **name; byte++)
        half |= (gt_u64)(unsigned char)*(*name)++ << 8 * byte;
    return half;
}

GT_INLINE void gt_stage_claim(struct gt_lane_state *state, const char *name)
{
    state->staged_count = 1;

    GT_NO_UNROLL
    for (int part = 0; part < GT_NAME_RECORDS && name && *name; part++) {
        gt_u64 first = gt_name_half(&name);
        gt_stage(state, GT_NOTE_NAME, first, gt_name_half(&name));
    }

    gt_stage(state, GT_NOTE_PLACE, gt_block_index(),
             (gt_u64)gt_thread_index() << GT_PLACE_SM_BITS | gt_sm_number());
    gt_stage(state, GT_NOTE_LAUNCH, gt_launch_number(), 0);
    gt_stage(state, GT_NOTE_OPEN, gt_cycle_counter(), gt_timer());
}

/* Returns the state's address, or 0. */
GT_COLD gt_u64 gt_claim(struct gt_directory *directory, const char *kernel_name)
{
    struct gt_board *board = (struct gt_board *)directory->board;
    gt_u64 ticket = gt_fetch_add(&directory->claims, 1);
    if (ticket == 0)
        gt_measure_timer(board);

    gt_u32 index = gt_find_lane(directory, ticket);
    if (index == directory->lanes) {
        gt_count_unclaimed(directory);
        return 0;
    }
    gt_fetch_add(&directory->claimed, 1);

    struct gt_lane_state *state = (struct gt_lane_state *)(directory + 1) + index;
    if (!state->mailbox) {
        state->directory = (gt_u64)directory;
        state->mailbox = directory->mailboxes + index * directory->lane_stride_bytes;
        gt_store((gt_u64 *)(board + 1) + index, 1);
    }
    state->operation = 0;
    state->channel = 0;
    state->role = 0;
    state->lost_sites = 0;
    state->in_gap = 0;
    gt_stage_claim(state, kernel_name);
    return (gt_u64)state;
}

/* With no room, the window is empty, and the claim is announced by a later refill. */
GT_COLD struct gt_window gt_first_window(struct gt_lane_state *state)
{
    gt_u32 room = gt_read_room(state);
    return room ? gt_grant(state, room, 1) : gt_window_take(state, 0);
}

GT_COLD void gt_release(struct gt_lane_state *state, gt_u32 left_bytes, gt_u64 skipped)
{
    state->window_end -= left_bytes / GT_RECORD_BYTES;
    if (gt_announced(state))
        gt_append(state, gt_note(GT_NOTE_CLOSE, skipped, gt_timer()));
    gt_vouch(state);

    gt_fetch_add(&gt_directory_of(state)->claimed, ~0ull);
    gt_store_release(&state->owned, 0);
}

#endif
