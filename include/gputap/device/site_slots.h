/* Sends the descriptions of named sites to the host, once for each tap, through a hash table. As
 * with a kernel's name, nobody waits: whoever finds a description unsent sends it. */
#ifndef GPUTAP_DEVICE_SITE_SLOTS_H
#define GPUTAP_DEVICE_SITE_SLOTS_H

#include "stream.h"

/* The named sites of a translation unit, as site_list.h has the compiler list them. */
struct gt_site_list {
    const gt_u64 *descriptions;
    gt_u64 hash;
    gt_u32 count;
};

GT_INLINE struct gt_site_list gt_no_site_list(void)
{
    struct gt_site_list none = {0, 0, 0};
    return none;
}

/* What the directory holds for a key that was sent. The 2 keeps it from being 0 until then. */
GT_INLINE gt_u32 gt_site_check(gt_u64 key)
{
    return (gt_u32)key | 2 | GT_NAME_SENT;
}

/* Returns the key's slot, plus GT_SITE_SLOTS if it is yet to be sent; or ~0 if there is no room. */
GT_INLINE gt_u32 gt_take_site_slot(const struct gt_lane_state *state, gt_u64 key)
{
    gt_u32 check = gt_site_check(key);
    GT_NO_UNROLL
    for (gt_u32 probe = 0; probe < GT_SITE_PROBES; probe++) {
        gt_u32 slot = GT_SITE_SLOT(key, probe);
        gt_u32 *word = &gt_load_directory(state)->sites[slot];
        gt_u32 found = gt_load32(word);
        if (!found)
            found = gt_set_if_zero(word, check ^ GT_NAME_SENT);
        if (!found || (found | GT_NAME_SENT) == check)
            return found == check ? slot : slot + GT_SITE_SLOTS;
    }
    return ~0u;
}

/* The release store makes the description visible to the host before any record that needs it. */
GT_INLINE void gt_fill_site_slot(const struct gt_lane_state *state, gt_u32 slot, gt_u64 key,
                                 const gt_u64 *description)
{
    gt_store(&gt_load_control(state)->sites[slot].key, key);
    GT_NO_UNROLL
    for (gt_u32 at = 0; at < GT_DESCRIPTION_WORDS; at = gt_opaque32(at + 1))
        gt_store(&gt_load_control(state)->sites[slot].description[at], description[at]);
    gt_store32_release(&gt_load_directory(state)->sites[slot], gt_site_check(key));
}

/* A launch's writers start at different places in the list, and so share the work. */
GT_INLINE void gt_send_site_list(const struct gt_lane_state *state, struct gt_site_list list)
{
    GT_NO_UNROLL
    for (gt_u32 sent = 0; sent < list.count; sent++) {
        gt_u32 place = ((gt_u32)(gt_u64)state / (gt_u32)sizeof *state + sent) % list.count;
        gt_u64 key = GT_LISTED_KEY(list.hash, place);
        gt_u32 slot = gt_take_site_slot(state, key) - GT_SITE_SLOTS;
        if (slot < GT_SITE_SLOTS)
            gt_fill_site_slot(state, slot, key, list.descriptions + place * GT_DESCRIPTION_WORDS);
    }
}

#endif
