/* The memory that a lane's writer shares with the host. docs/lane-protocol.md gives the reasons.
 *
 * A record is two 8-byte halves, `first` and `second`, of the same shape:
 *
 *     63  62 61            53 52                                0
 *    +------+----------------+-----------------------------------+
 *    | lap  | half the label |              payload              |
 *    +------+----------------+-----------------------------------+
 *
 * lap      1 and 2 in turn, each time that the chunk is used; 0 and 3 are never written.
 * label    18 bits, the low nine in `first`: a kind (4 bits) above a site (14 bits).
 * payload  53 bits. As nanoseconds that is 104 days, the longest GT_SPAN. */
#ifndef GPUTAP_DEVICE_LAYOUT_H
#define GPUTAP_DEVICE_LAYOUT_H

#include "handle.h"

#define GT_LAYOUT_VERSION 4u

#define GT_PAYLOAD_BITS 53
#define GT_PAYLOAD_MASK ((1ull << GT_PAYLOAD_BITS) - 1)
#define GT_HALF_LABEL_BITS 9
#define GT_HALF_LABEL_MASK ((1u << GT_HALF_LABEL_BITS) - 1)
#define GT_LAP_SHIFT 62
#define GT_SITE_BITS 14
#define GT_SITE_OVERFLOW ((1u << GT_SITE_BITS) - 1) /* stands for every site from here up */
#define GT_LABEL(kind, site) ((gt_u32)(kind) << GT_SITE_BITS | (gt_u32)(site))

/* Kinds of record, with the two payloads. "+ extra" follows a GT_CONTROL_EXTRA record. */
enum gt_record_kind {
    GT_RECORD_CONTROL = 0,  /* the site field holds a gt_control_type */
    GT_RECORD_SPAN,         /* start, end */
    GT_RECORD_SPAN_VALUE,   /* start, end + extra (the value is its 32-bit part) */
    GT_RECORD_CYCLE_SPAN,   /* cycles elapsed, end + extra (cycle counter at the end) */
    GT_RECORD_BEGIN,        /* unused, time */
    GT_RECORD_BEGIN_VALUE,  /* value, time */
    GT_RECORD_END,          /* 1 if failed, time */
    GT_RECORD_COUNTER,      /* signed value, time */
    GT_RECORD_COUNTER_WIDE, /* unused, time + extra (wide: the value) */
    GT_RECORD_MARK,         /* unused, time */
    GT_RECORD_SEND,         /* bytes, time + extra (wide: id, priority) */
    GT_RECORD_RECEIVE,      /* bytes, time + extra (wide: id, priority) */
    GT_RECORD_ACCUMULATED,  /* turns above total, time; or total, time + extra (the turns) */
    GT_RECORD_SPAN_WORK,    /* start, end + extra (48 bits of bytes, below 48 of FLOPs) */
    GT_RECORD_KINDS
};

/* A "wide" pair of payloads holds 64 bits and 32 more: the low 53 in the first, then the top 11
 * above the other 32 in the second. */
enum gt_control_type {
    GT_CONTROL_PAD, /* a staged slot that held nothing */

    /* Written by macros, and counted like any record. */
    GT_CONTROL_EXTRA, /* belongs to the next record */
    GT_CONTROL_ROLE,  /* role + 1, unused */
    GT_CONTROL_TAG,   /* wide: operation, channel */
    GT_CONTROL_SKIP,  /* iterations skipped since the claim, time */

    /* Written by the protocol. */
    GT_CONTROL_HEADER, /* lane above the low byte of the link's address, ticket: a chunk's first */
    GT_CONTROL_LINK,   /* the next limit and GT_LANE_HAS_WAITED, ticket: a chunk's last */
    GT_CONTROL_PLACE,  /* name's slot above thread above block, SM above launch */
    GT_CONTROL_OPEN,   /* cycle counter, time */
    GT_CONTROL_GAP,    /* the writer's flags, unused: records may be left out from here on */
    GT_CONTROL_RESUME_ROLE, /* as GT_CONTROL_ROLE, for one that was left out */
    GT_CONTROL_RESUME_TAG,  /* as GT_CONTROL_TAG, likewise */
    GT_CONTROL_RESUME,      /* the GT_SITE_BIT of each begin and end left out, time */
    GT_CONTROL_RESTART,     /* unused, time: the begin before it took until now, for a refill */
    GT_CONTROL_CLOSE        /* iterations skipped since the claim, time */
};

#define GT_PLACE_THREAD_SHIFT 32
#define GT_PLACE_NAME_SHIFT 42
#define GT_PLACE_SM_SHIFT 40
#define GT_NO_SM ((1u << (GT_PAYLOAD_BITS - GT_PLACE_SM_SHIFT)) - 1) /* for a CPU thread */

/* An accumulated span is one record if its total fits this many bits, and its turns the rest.
 * Otherwise its extra record's wide part has the total's top 11 bits, above the turns' top 32. */
#define GT_TOTAL_BITS 32

struct gt_record {
    gt_u64 first;
    gt_u64 second;
};

#define GT_RECORD_BYTES 16u
#define GT_SITE_BIT(site) (1ull << ((site) % GT_PAYLOAD_BITS))

/* A chunk is a header, a window, and these reserved slots. A macro stores first, and asks for a new
 * chunk if that took it past the window. So the window may be followed by a closing record, a
 * claim's two records, a pair, a gap marker, all the staged records and the link. No chunk crosses
 * a 4 GiB boundary, so a cursor moves by 32-bit additions. */
#define GT_RESERVED_RECORDS 14u
#define GT_MIN_CHUNK_RECORDS 32u

/* A writer's limit is the low half of the address of its window's last slot, plus the lap. A queue
 * entry is the 32-bit limit of a free chunk's next use. */
#define GT_FIRST_LAP 1u
#define GT_LIMIT_LAP_MASK 3u
#define GT_LIMIT_RATIONED 4u /* in a lane's limit: it asks the host before its next ticket */
#define GT_LIMIT_FLAGS (GT_RECORD_BYTES - 1)

/* Tickets wrap at this mask. A ticket's low bits are a place in the queue. */
#define GT_TICKET_MASK 0x7fffffffu

/* A lane whose latest ticket is before the host's granted one may take another. The grant is twice
 * that ticket. In a pause it has this flag, and is set so far back that no ticket in use is
 * granted. It is sealed: its complement is stored above it, so that a stray store is detected. */
#define GT_GRANT(ticket) (2 * (gt_u32)(ticket))
#define GT_GRANT_PAUSED 1u
#define GT_SEAL_GRANT(grant) ((gt_u64)(gt_u32) ~(grant) << 32 | (grant))

/* A sealed count has 48 bits, with the complement of its low 16 above them as check bits. */
#define GT_COUNT_MASK ((1ull << 48) - 1)
#define GT_SEAL(count) (((count) & GT_COUNT_MASK) | ~(gt_u64)(count) << 48)

/* An echo's first half is the beacon mixed with its second, the stamp. Halves of two different
 * echoes then give no beacon that the host has published lately. */
#define GT_ECHO_MIX(stamp) ((stamp) << 32 | (stamp) >> 32)

#define GT_UNCLAIMED_WORDS 1024u
#define GT_NAME_SLOTS 2048u
#define GT_NO_NAME (GT_NAME_SLOTS - 1) /* a slot that is never used */
#define GT_NAME_BYTES 60u

#define GT_AMOUNT_BITS 48
#define GT_AMOUNT_MAX ((1ull << GT_AMOUNT_BITS) - 1)

/* A site or role that is named in a kernel is described to the host in a slot of the tap's hash
 * table. Its number is that slot, counted from GT_FIRST_LOOKED_UP; or its place in the list that
 * the compiler made of its translation unit's names, counted from GT_FIRST_LISTED. */
#define GT_SITE_SLOTS 4096u
#define GT_FIRST_LOOKED_UP 10240u
#define GT_FIRST_LISTED (GT_FIRST_LOOKED_UP + GT_SITE_SLOTS)
#define GT_MAX_LISTED (GT_SITE_OVERFLOW - GT_FIRST_LISTED)

/* A key's slot is the first of these that is free or has it. No two of them are the same. The
 * steps grow, since equal ones could follow another list's names, which are evenly spaced. */
#define GT_SITE_PROBES 64u
#define GT_SITE_SLOT(key, probe)                                                       \
    (((gt_u32)((key) >> 32) + (probe) * (((gt_u32)((key) >> 48) | 1) + 2 * (probe))) % \
     GT_SITE_SLOTS)
#define GT_LISTED_KEY(list, place)                                    \
    ((gt_u64)((gt_u32)((list) >> 32) + (place) * 0x9e3779b9u) << 32 | \
     ((gt_u32)(list) + 4 * (place)))

/* The words of a description. A text is padded with zeros, and has at least one. */
enum gt_description_word {
    GT_WORD_NAME = 0,
    GT_WORD_FILE = 8,  /* the end of the path, if it is too long */
    GT_WORD_LINE = 21, /* below the class and the pairing */
    GT_WORD_BYTES,
    GT_WORD_FLOPS,
    GT_DESCRIPTION_WORDS
};

#define GT_LINE_CLASS_SHIFT 32
#define GT_LINE_PAIRING_SHIFT 40

struct gt_site_slot {
    gt_u64 key;
    gt_u64 description[GT_DESCRIPTION_WORDS];
};

/* In host memory, once for each tap. Each side writes cache lines of its own. After it come a word
 * for each lane, which is set at its first claim, then a gt_mailbox for each, then the chunks. */
struct gt_control_block {
    gt_u64 foreign_layout; /* frozen: see gt_device */
    gt_u64 timer_step;     /* sealed: the smallest step seen in the device's timer, in ticks */
    struct gt_record echo; /* the latest */
    gt_u64 writer_padding[4];

    gt_u64 beacon; /* the host's clock, a moment ago */
    gt_u64 grant;
    gt_u64 host_padding[6];

    /* Sealed counts of writers that found no lane, which wrap like tickets. Atomics do not work
     * across the bus, so writers store to different words and the host takes the greatest. */
    gt_u64 unclaimed[GT_UNCLAIMED_WORDS];
    gt_u64 names[GT_NAME_SLOTS][GT_NAME_BYTES]; /* a byte to a word, which takes least code */
    gt_u64 lists[GT_NAME_SLOTS];                /* the hash of each kernel's list of sites, or 0 */
    struct gt_site_slot sites[GT_SITE_SLOTS];
};

/* A lane's counts, which must reach the host when it has no room for records. Each is sealed. */
enum gt_count { GT_COUNT_DROPPED, GT_COUNT_PAUSED, GT_COUNT_WAITED_TICKS, GT_COUNTS };

struct gt_mailbox {
    gt_u64 counts[GT_COUNTS];
    gt_u64 padding;
};

#define GT_NO_PERIOD 0xffffffffu

/* In device memory, once for each tap. The queue comes after it, and the lanes' states before it in
 * reverse order. Words that often change are on separate cache lines. */
struct gt_directory {
    gt_u32 next_ticket; /* first, since a compiler folds no offset into an increment */
    gt_u32 first_padding[15];
    gt_u32 claimed;    /* lanes held now */
    gt_u32 unclaimed;  /* writers turned away */
    gt_u32 cpu_claims; /* claims by CPU threads */
    gt_u32 second_padding[13];

    gt_u32 grant;      /* the host's, as of the latest refresh */
    gt_u32 queue_mask; /* the number of places in the queue, less one */
    gt_u32 period;     /* of the latest refresh */
    gt_u32 probe_step; /* shares no factor with the number of lanes */
    gt_u64 wait_ticks; /* how long room is waited for; 0 drops */
    gt_u64 third_padding[13];

    gt_u32 names[GT_NAME_SLOTS]; /* each name's hash, with GT_NAME_SENT once the host has it */
    gt_u32 sites[GT_SITE_SLOTS]; /* likewise, the low half of each key */
};

#define GT_NAME_SENT 1u

/* A writer with no room stores into these slots of its lane's state instead. They all go out, in
 * this order, when it has room again. One that is 0 becomes a GT_CONTROL_PAD. */
enum gt_staged {
    GT_STAGED_PLACE,
    GT_STAGED_OPEN,
    GT_STAGED_ROLE, /* a staged claim's first macro borrows this slot and the next */
    GT_STAGED_TAG,
    GT_STAGED_RESUME,
    GT_STAGED_LATEST, /* the latest macro's one or two records */
    GT_STAGED_RECORDS = GT_STAGED_LATEST + 2
};

/* A writer's flags, which it keeps in the low bits of gt_stream's `lane`. None is bit 0, which
 * takes ptxas one instruction more to test. */
#define GT_LANE_STAGING 2u    /* its cursor is in the staged slots */
#define GT_LANE_MUST_FENCE 4u /* it has stored more of the lane's state than the word */
#define GT_LANE_HAS_WAITED 8u /* since its last link or gap marker */

/* With the bias, a word's low half is at most its limit exactly when there is room for a claim. The
 * two special values are above any limit, so opening finds all its rare cases with one test. */
#define GT_WORD_BIAS 15u
#define GT_WORD_CLAIMED 0xffffffffu
#define GT_WORD_UNUSED 0xfffffffeu /* the host does not watch the lane yet */

/* In device memory. Only rare paths use more than the word, and they fence before closing. */
struct gt_lane_state {
    /* All that one writer passes to the next, so opening is an exchange and closing is a store: the
     * limit, above the low half of the address of the last slot written, less GT_WORD_BIAS. */
    gt_u64 word;

    /* The writer's place in its chunk, during a rare path or a gap; at first, the lane's start. */
    gt_u64 parked_cursor;
    gt_u32 parked_limit;

    gt_u32 ticket;     /* the latest, if the lane is rationed */
    gt_u32 refused_in; /* the period in which it last read the host's grant, until it is granted */
    gt_u32 since;      /* the time up to which a wait has been counted */
    gt_u32 latest;     /* the low half of the address of the latest macro's last record */
    gt_u32 refusal;    /* the gt_count to which the latest refusal adds */
    gt_u64 deadline;   /* it waits no longer once it has waited this many ticks in all */
    gt_u64 counts[GT_COUNTS];

    /* The host fills these in, so that a rare path needs no address but the state's. */
    gt_u64 directory;
    gt_u64 control;
    gt_u64 mailbox;
    gt_u64 used_flag;

    /* While a list of sites is sent: the place in it, and that site's slot. */
    gt_u32 list_place;
    gt_u32 site_slot;

    gt_u64 padding[4];
    struct gt_record staged[GT_STAGED_RECORDS]; /* without their lap */
};

GT_STATIC_ASSERT(sizeof(struct gt_record) == GT_RECORD_BYTES, "shared layout");
GT_STATIC_ASSERT(sizeof(struct gt_mailbox) == 32, "shared layout");
GT_STATIC_ASSERT(sizeof(struct gt_control_block) ==
                     128 + 8192 + 488 * GT_NAME_SLOTS + 200 * GT_SITE_SLOTS,
                 "shared layout");
GT_STATIC_ASSERT(sizeof(struct gt_directory) == 256 + 4 * (GT_NAME_SLOTS + GT_SITE_SLOTS),
                 "shared layout");
GT_STATIC_ASSERT(sizeof(struct gt_lane_state) == 256, "shared layout");
GT_STATIC_ASSERT(GT_RECORD_KINDS <= 16, "a kind has four bits");
GT_STATIC_ASSERT(GT_NAME_SLOTS == 1u << (GT_PAYLOAD_BITS - GT_PLACE_NAME_SHIFT), "a slot fits");

#endif
