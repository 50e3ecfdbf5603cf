/* Records how another tool's trace was imported: where its rank came from, and what was amiss. */
#ifndef EVENT_IMPORT_H
#define EVENT_IMPORT_H

#include "base/macros.h"

enum rank_source {
    NOT_IMPORTED,
    RANK_MISSING,
    RANK_IN_FILE,
    RANK_IN_NAME,
    RANK_BY_ORDER,
    RANK_IN_LABEL, /* in a file with several, like the next */
    RANK_BY_PROCESS,
    RANK_SOURCES
};

/* What the importer did about a bad entry: it skipped it or, from FIRST_REPAIR on, mended it. */
enum import_repair {
    SKIPPED_NOT_AN_EVENT,
    SKIPPED_UNKNOWN_PHASE,
    SKIPPED_BAD_TIME,
    SKIPPED_NEVER_TIMED,
    SKIPPED_UNPAIRED_END,
    SKIPPED_EMPTY_COUNTER,
    SKIPPED_OVER_LIMIT,
    SKIPPED_CUT_OFF,

    REPAIRED_BARE_MARK,
    REPAIRED_ODD_VALUE,
    REPAIRED_ENCODING,
    REPAIRED_LONG_NAME,
    REPAIRED_FOLDED_NAME,
    REPAIRED_FRACTION,
    IMPORT_REPAIRS,
    FIRST_REPAIR = REPAIRED_BARE_MARK
};

/* This is all zeros for a trace that gputap recorded. */
struct import {
    enum rank_source rank_source;
    bool has_wall_clock; /* a time plus `epoch_offset_ns` is since 1970, even if that is 0 */
    uint64_t repairs[IMPORT_REPAIRS]; /* how often each was needed */
    uint64_t cycles;                  /* how many profiling cycles were read */
    int64_t between_cycles_ns;
    int64_t gpu_shift_ns;           /* what its GPU's times need, to fit its host's */
    uint64_t unmatched_collectives; /* see renumber_imported */
};

#endif
