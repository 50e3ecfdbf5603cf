/* The words for each way in which a rank can be at fault. */
#include "analysis/hang/wait_graph.h"

const struct blame_text blame_texts[BLAMES] = {
    [BLAME_ABSENT] = {"absent", "keeps others waiting",
                      "Look at that rank's log and call stack: it may have crashed, run out of "
                      "data, or taken another branch."},
    [BLAME_DIED] = {"died", "died first",
                    "Look at the end of that rank's log, for a core file, and in its host's dmesg "
                    "for the out-of-memory killer or a GPU's Xid error."},
    [BLAME_STOPPED] = {"stopped", "has stopped, but its trace is still held open",
                       "Look at that process: a signal or a debugger may have stopped it, its disk "
                       "may have stalled, or it may have died and left children."},
    [BLAME_EXITED] = {"exited", "exited while others waited for it",
                      "Look at the end of that rank's log: it may have met an exception, or run "
                      "out of data before the others."},
    [BLAME_MISMATCH] = {"mismatch", "called something other than its peers did",
                        "Every rank must call the same collectives in the same order, with the "
                        "same count, type and root. Look for a branch or a shape that depends on "
                        "the rank's own data."},
    [BLAME_DEADLOCK] = {"deadlock", "is in a circle of waits",
                        "Issue the operations of all communicators in one order on every rank, and "
                        "group each send with the receive that it crosses."},
    [BLAME_NO_TRACE] = {"no_trace", "has no trace here, and the waits lead to it",
                        "Fetch that rank's trace and look again. If it has none, see whether it "
                        "started, and whether its host is up."},
    [BLAME_STUCK_LANE] = {"stuck_lane", "has a lane that is stuck inside a kernel",
                          "Look at what that site waits for, and at the lane that should supply "
                          "it."},
    [BLAME_STALLED_OPERATION] =
        {"stalled_operation", "has an operation that has stalled",
         "Look at that thread's open spans and call stack. If the operation "
         "is meant to take this long, call gt_op_progress in it, or give it "
         "an expected duration."},
};
