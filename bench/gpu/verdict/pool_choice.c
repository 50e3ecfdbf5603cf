/* Applying the rule. A comparison with NAN is false, so a missing figure is on neither side of its
 * limit. */
#include "pool_choice.h"

bool pool_copier_is_reliable(struct copier_evidence copier)
{
    return copier.longest_gap_ms <= POOL_GAP_LIMIT_MS &&
           copier.added_pause_us <= POOL_PAUSE_LIMIT_US;
}

static bool copier_is_unreliable(struct copier_evidence copier)
{
    return copier.longest_gap_ms > POOL_GAP_LIMIT_MS || copier.added_pause_us > POOL_PAUSE_LIMIT_US;
}

static bool host_is_cheap(const struct pool_evidence *evidence)
{
    return evidence->megakernel_percent <= POOL_DEAR_PERCENT &&
           evidence->streaming_percent <= POOL_DEAR_PERCENT &&
           evidence->launch_ns <= POOL_DEAR_LAUNCH_NS;
}

static bool host_is_dear(const struct pool_evidence *evidence)
{
    return evidence->megakernel_percent > POOL_DEAR_PERCENT ||
           evidence->streaming_percent > POOL_DEAR_PERCENT ||
           evidence->launch_ns > POOL_DEAR_LAUNCH_NS;
}

enum pool_choice pool_choose(const struct pool_evidence *evidence)
{
    if (host_is_cheap(evidence))
        return POOL_HOST_IS_CHEAP;

    bool any_reliable = false;
    bool all_unreliable = true;
    for (int i = 0; i < POOL_COPIERS; i++) {
        any_reliable |= pool_copier_is_reliable(evidence->copiers[i]);
        all_unreliable &= copier_is_unreliable(evidence->copiers[i]);
    }

    if (all_unreliable)
        return POOL_HOST_FOR_LACK_OF_COPIER;
    return any_reliable && host_is_dear(evidence) ? POOL_DEVICE : POOL_UNDECIDED;
}
