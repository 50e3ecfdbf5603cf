/* The lane protocol, for spin: two lanes that share a pool, and the host. It follows pool.h,
 * refill.h and claim.h on the device, and tickets.c, drain.c and audit.c on the host.
 *
 * Checked in every interleaving: no slot is overwritten before it is read; no stale or torn record
 * is accepted; no chunk has two holders; written = delivered + dropped in each lane; and a lane
 * that waits gets a chunk, even if the other hangs for good. A writer can be left out of the
 * schedule for any time, which covers one that hangs and wakes. Each FAULT_ macro breaks one rule,
 * and must be found.
 *
 * Two things have more freedom here than they really do, which keeps the search small:
 * - A store stays on the bus until the host takes it. Each time that the host looks at a slot, it
 *   may see either half, both or neither. So halves land late, and in any order.
 * - The cached grant may be any that the host has ever published. So a lane may be rationed, or
 *   refused, at any time. That also covers elections, pauses, and an old grant put over a newer.
 *
 * There are no stray stores, and so no headers, which only stand in for a corrupt link. A claim is
 * one record, and so is each macro. Tickets do not wrap. test_lane.py sets these bounds:
 *
 *     TICKETS         taken by both lanes together
 *     SECOND_TICKETS  the most of those that lane 1 takes
 *     REFUSALS        in both lanes together; after that, a lane waits for its chunk
 *     REOPENINGS      in both lanes together
 *
 * With BY_CHUNK the search gets much further. A writer then runs from one chunk's start to its next
 * ticket in one step, and the host reads a chunk in one step, once its link is stored. That hides
 * no fault of the pool's: a later grant only allows more, and a later read is more exposed.
 * It does hide the audit's, which needs a host that has caught up. */

#define LANES 2
#define QUEUE (2 * LANES)
#define CHUNKS (LANES + QUEUE)
#define NOBODY LANES

/* The window may be followed by a closing record, a claim, a macro's record, a gap marker, two
 * staged records and the link. */
#define WINDOW 1
#define CHUNK_SLOTS (WINDOW + 7)

/* A use of a chunk is its number and its lap, as in a queue entry. */
#define USE(chunk, lap) (4 * (chunk) + (lap))
#define CHUNK_OF(use) ((use) / 4)
#define LAP_OF(use) ((use) % 4)
#define NEXT_USE(use) ((use) ^ 3)
#define SLOT(use, index) (CHUNK_OF(use) * CHUNK_SLOTS + (index))

/* A record is its kind and its lap. START is a claim or the end of a gap, and STOP is a closing
 * record or a gap marker. */
#define USER 0
#define START 1
#define STOP 2
#define LINK 3
#define RECORD(kind, lap) (4 * (kind) + (lap))
#define KIND_OF(record) ((record) / 4)

#ifdef FAULT_NO_RESERVE
#define GRANT (oldest + QUEUE)
#elif defined(FAULT_RESERVE_ONE_SHORT)
#define GRANT (oldest + QUEUE - LANES + 1)
#else
#define GRANT (oldest + QUEUE - LANES)
#endif

#ifdef BY_CHUNK
#define IN_ONE_STEP_BY_CHUNK atomic
#else
#define IN_ONE_STEP_BY_CHUNK
#endif

/* Host memory. */
byte old_lap[CHUNKS * CHUNK_SLOTS]; /* of the record that the slot last had, or 0 if cleared */
byte mailbox[LANES];

/* Stores on the bus, or 0. Only one writer's stores to a word stay in order. */
#define WRITERS (REOPENINGS + 1)
byte unread[CHUNKS * CHUNK_SLOTS];
byte link_use[CHUNKS];
byte link_ticket[CHUNKS];
byte mail[LANES * WRITERS];

/* Device memory. */
byte next_ticket;
byte queue[QUEUE];

/* The host's own. */
byte oldest;
bool is_done[QUEUE];
byte host_use[LANES];
byte host_index[LANES];
bool is_writing[LANES]; /* open, and not in a gap */

/* The truth to check against, and what is left of the bounds. */
byte holder[CHUNKS];
byte undelivered[LANES];
byte stopped_lanes;
byte refusals = REFUSALS;
byte reopenings = REOPENINGS;

/* These hold nothing from one step to the next. */
hidden byte at, each, landed_halves;

inline append(kind)
{
    assert(cursor < CHUNK_SLOTS);
    assert(unread[SLOT(use, cursor)] == 0);
    unread[SLOT(use, cursor)] = RECORD(kind, LAP_OF(use));
    cursor++
}

inline land_mail(sender)
{
    if
    :: mail[sender] != 0 ->
        mailbox[(sender) / WRITERS] = mail[sender];
        mail[sender] = 0
    :: else
    fi
}

#ifdef FAULT_CLAIM_WITHOUT_ROOM
#define HAS_ROOM true
#else
#define HAS_ROOM (cursor <= WINDOW + 1)
#endif

/* gt_claim. */
inline claim()
{
    if
    :: HAS_ROOM -> append(START)
    :: else -> is_staging = true
    fi
}

/* gt_release. In a gap, the closing record is lost. */
inline release()
{
    if
    :: !is_staging -> append(STOP)
    :: else -> is_staging = false
    fi;

#ifndef FAULT_CLOSE_WITHOUT_RELEASE
    land_mail(lane * WRITERS + writer);
#endif
#ifdef FAULT_CLOSE_FORGETS_RATIONING
    is_rationed = false;
#endif
}

/* gt_refuse. The first finds the macro's record in the chunk, and only begins a gap. */
inline refuse()
{
    refusals--;
    if
    :: is_staging ->
        dropped++;
        mail[lane * WRITERS + writer] = dropped
    :: else ->
        append(STOP);
        is_staging = true
    fi
}

#define IS_FULL (is_staging || cursor > WINDOW)

#ifdef FAULT_RATIONING_IGNORED
#define MAY_TAKE true
#else
#define MAY_TAKE (!is_rationed || ticket < GRANT)
#endif

/* A lane's writers, one after another. Lane 0's last closes it, and lane 1's last hangs. */
proctype writers(byte lane)
{
    byte use = USE(lane, 1);
    byte cursor; /* how many of its chunk's slots are written */
    byte ticket; /* the latest, if the lane is rationed */
    byte entry, dropped, writer, second_tickets;
    bool is_rationed, is_staging;

    d_step { claim() }

next_chunk:
    IN_ONE_STEP_BY_CHUNK {
        do
        :: d_step {
                next_ticket < TICKETS && second_tickets < SECOND_TICKETS ->
                undelivered[lane]++;
                if
                :: !is_staging -> append(USER)
                :: else
                fi
            }

            /* gt_refill. A lane that can do none of these is waiting. */
            if
            :: !IS_FULL
            :: d_step { (is_staging || (IS_FULL && is_rationed)) && refusals > 0 -> refuse() }
            :: IS_FULL && MAY_TAKE -> break
            fi
        :: d_step {
                reopenings > 0 ->
                release();
                reopenings--;
                writer++;
                claim()
            }
        :: d_step { lane == 0 && next_ticket >= TICKETS -> release() }
            goto stopped
        :: lane == 1 -> goto stopped
        od;

        /* gt_send_staged, and gt_take_ticket. */
        skip;
        d_step {
            if
            :: is_staging ->
                append(START);
                append(USER);
                is_staging = false
            :: else
            fi;
            ticket = next_ticket;
            next_ticket++;
            second_tickets = second_tickets + lane
        }
    }

#ifdef FAULT_HANG_WITH_A_TICKET
    if
    :: lane == 1 -> goto stopped
    :: true
    fi;
#endif

    /* gt_take_chunk: the exchange, and then the link. */
    d_step {
        entry = queue[ticket % QUEUE];
#ifdef FAULT_SAME_LAP
        queue[ticket % QUEUE] = use;
#else
        queue[ticket % QUEUE] = NEXT_USE(use);
#endif
        assert(holder[CHUNK_OF(entry)] == NOBODY);
        holder[CHUNK_OF(entry)] = lane
    }

    atomic {
        d_step {
            append(LINK);
            link_use[CHUNK_OF(use)] = entry;
            link_ticket[CHUNK_OF(use)] = ticket;
            holder[CHUNK_OF(use)] = NOBODY;
            use = entry;
            cursor = 0;
            entry = 0
        }

        /* The cached grant was read with the ticket. It can be no later than the host's is now. */
        if
        :: is_rationed = true
        :: ticket < GRANT ->
            is_rationed = false;
            ticket = 0
        fi
    }
    goto next_chunk;

stopped:
    stopped_lanes++
}

/* tickets_finish, and then tickets_publish_grant. */
inline finish(ticket)
{
    if
    :: ticket >= oldest -> is_done[ticket % QUEUE] = true
    :: else
    fi;

    do
    :: is_done[oldest % QUEUE] ->
        is_done[oldest % QUEUE] = false;
        oldest++
    :: else -> break
    od;
    skip
}

/* lane_switch_chunk. */
inline cross()
{
#ifndef FAULT_NO_CLEARING
    for (each : host_index[lane] .. CHUNK_SLOTS - 1) {
        at = SLOT(host_use[lane], each);
        old_lap[at] = (old_lap[at] == LAP_OF(NEXT_USE(host_use[lane])) -> 0 : old_lap[at])
    }
#endif

    at = CHUNK_OF(host_use[lane]);
    finish(link_ticket[at]);
    host_use[lane] = link_use[at];
    host_index[lane] = 0;
    link_use[at] = 0;
    link_ticket[at] = 0
}

#define NEXT(lane) SLOT(host_use[lane], host_index[lane])
#define HAS_LAP(has_landed) \
    ((has_landed && unread[NEXT(lane)] -> LAP_OF(unread[NEXT(lane)]) : old_lap[NEXT(lane)]) == \
     LAP_OF(host_use[lane]))

#ifdef FAULT_ONE_HALF
#define IS_WHOLE(first, second) HAS_LAP(first)
#else
#define IS_WHOLE(first, second) (HAS_LAP(first) && HAS_LAP(second))
#endif

/* take_next, when these halves of the slot's unread store have landed. */
inline take_next(first, second)
{
    d_step {
        IS_WHOLE(first, second) ->
        at = NEXT(lane);
        landed_halves = (unread[at] -> first + second : 0);
        assert(landed_halves == 2);

        each = KIND_OF(unread[at]);
        old_lap[at] = LAP_OF(unread[at]);
        unread[at] = 0;
        host_index[lane]++;
        if
        :: each == USER -> undelivered[lane]--
        :: each == START -> is_writing[lane] = true
        :: each == STOP -> is_writing[lane] = false
        :: each == LINK -> cross()
        fi
    }
}

#define MAY_HAVE_ARRIVED (HAS_LAP(false) || HAS_LAP(true))

#ifdef BY_CHUNK
#define DRAIN_BEGINS (link_use[CHUNK_OF(host_use[lane])] != 0 || stopped_lanes == LANES)
#define DRAIN_ENDS (host_index[lane] == 0 || !MAY_HAVE_ARRIVED)
#else
#define DRAIN_BEGINS true
#define DRAIN_ENDS true
#endif

/* drain_lane. Any polling thread may drain any lane, so each lane has a reader process. */
proctype reader(byte lane)
{
end:
    do
    :: atomic {
            DRAIN_BEGINS && MAY_HAVE_ARRIVED ->
            do
            :: if
                :: take_next(false, false)
                :: take_next(true, false)
                :: take_next(false, true)
                :: take_next(true, true)
                fi;
                if
                :: DRAIN_ENDS -> break
                :: else
                fi
            od
        }
    od
}

/* Audits are far apart, so the host has by then taken every store that was made. */
#define HAS_CAUGHT_UP (unread[NEXT(0)] == 0 && unread[NEXT(1)] == 0)

#ifdef FAULT_IMPATIENT_AUDIT
#define MAY_BE_REFILLING(lane) false
#else
#define MAY_BE_REFILLING(lane) (is_writing[lane] && host_index[lane] > WINDOW)
#endif

/* audit_tickets, giving up a ticket that shows no link. Only stray stores may lead to that. */
inline audit()
{
    d_step {
        oldest < next_ticket && HAS_CAUGHT_UP && !MAY_BE_REFILLING(0) && !MAY_BE_REFILLING(1) ->
        each = oldest;
        finish(each)
    }
}

/* Counts that no release has waited for land last, in any order. */
proctype bus(byte sender)
{
end:
    d_step { stopped_lanes == LANES && mail[sender] != 0 -> land_mail(sender) }
}

init
{
    atomic {
        for (each : 0 .. QUEUE - 1) {
            queue[each] = USE(LANES + each, 1);
            holder[LANES + each] = NOBODY
        }
        for (each : 0 .. LANES * WRITERS - 1) {
            run bus(each)
        }
        for (each : 0 .. LANES - 1) {
            holder[each] = each;
            host_use[each] = USE(each, 1);
            run reader(each);
            run writers(each)
        }
    }

    do
    :: audit()
    :: timeout -> break
    od;

    /* Nothing more can happen. */
    atomic {
        assert(stopped_lanes == LANES);
        assert(undelivered[0] == mailbox[0] && undelivered[1] == mailbox[1])
    }
}
