/* Many writers on one thread and a seeded clock, with a slow bus between them and the host.
 *
 * A writer may be set aside before any access to memory. Each 8 bytes that it stores to the rig's
 * host memory land after a delay of their own. Include this in place of <gputap/device.h>. */
#ifndef SUPPORT_WORLD_H
#define SUPPORT_WORLD_H

#ifdef GPUTAP_DEVICE_H
#error "support/world.h must come before anything that includes <gputap/device.h>"
#endif

#include "base/clock.h"
#include "support/simulated_timer.h"

/* No store takes longer to land, and no writer is set aside for longer at a time. */
#define WORLD_LONGEST_DELAY_NS (200 * NS_PER_US)

/* The rig must be open. */
void world_open(uint64_t seed);
void world_close(void);
uint64_t world_random_below(uint64_t bound);

/* For the test's own thread, which is the host. The last says whether anything is left to run. */
void world_add_writer(void (*run)(void));
void world_run_for(int64_t ns);
bool world_is_busy(void);

/* For writers. After the second, a writer's stores are not ordered after its earlier ones, even to
 * the same word. */
void world_sleep(int64_t ns);
void world_become_another_thread(void);

void world_maybe_yield(void);
void world_store(gt_u64 *word, gt_u64 value);
void world_await_stores(void);

GT_INLINE void world_store_record_if(bool wanted, gt_u64 address, gt_u64 first, gt_u64 second)
{
    if (wanted) {
        world_store((gt_u64 *)address, first);
        world_store((gt_u64 *)address + 1, second);
    }
}

#define gt_store world_store
#define gt_store_record_if world_store_record_if
#define gt_store_release(word, value) (world_await_stores(), gt_store_release(word, value))
#define gt_store32_release(word, value) (world_await_stores(), gt_store32_release(word, value))
#define gt_load32_release(word) (world_await_stores(), gt_load32_release(word))
#define gt_store32(word, value) (world_maybe_yield(), gt_store32(word, value))
#define gt_load32(word) (world_maybe_yield(), gt_load32(word))
#define gt_load_pair(words) (world_maybe_yield(), gt_load_pair(words))
#define gt_increment(word) (world_maybe_yield(), gt_increment(word))
#define gt_exchange(word, value) (world_maybe_yield(), gt_exchange(word, value))
#define gt_exchange32(word, value) (world_maybe_yield(), gt_exchange32(word, value))
#define gt_set_if_zero(word, value) (world_maybe_yield(), gt_set_if_zero(word, value))

#include "support/rig.h"

#endif
