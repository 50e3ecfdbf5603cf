/* Finds which rank each entry of a Chrome trace is of, since tools merge ranks into one file. */
#ifndef IMPORT_CHROME_RANKS_H
#define IMPORT_CHROME_RANKS_H

#include "import/chrome/cycles.h"
#include "import/chrome/survey.h"
#include "import/kineto/kernels.h"

struct chrome_rank {
    uint32_t process; /* its number in the catalog */
    struct import import;
    struct kineto_collectives collectives;
    struct kineto_kernels kernels;
    struct chrome_cycles cycles;

    struct rank_label label;
    int64_t host_pid;
    uint64_t host_key; /* its chrome_process_key */
    int64_t gpu;       /* the first that it used, or -1 */
    bool is_used;
};

/* The caller sets the first two fields, and zeroes the other fields. */
struct chrome_ranks {
    struct catalog *catalog;
    struct sink *sink;

    struct chrome_survey survey; /* of the file that is being read, once the reader needs one */
    struct table all;            /* struct chrome_rank, keyed by its process */
    struct chrome_rank *current;
    struct chrome_rank *latest_host;
    struct table labelled;
    struct table pids;
    struct pid_row *latest_pid;
    unsigned seen_kinds;
    enum { ARGUMENTS_UNSEEN, ARGUMENTS_HAVE_RANKS, ARGUMENTS_LACK_RANKS } arguments;
};

/* Makes a new rank the current one, for entries whose pids say nothing. NULL if there is no room.
 */
struct chrome_rank *chrome_ranks_start(struct chrome_ranks *ranks);

/* Makes the rank with this number the current one. The one that is current has `old_number`. */
void chrome_ranks_change(struct chrome_ranks *ranks, int64_t old_number, int64_t number);

/* Makes the entry's rank the current one, adding it if it is new. */
void chrome_ranks_select(struct chrome_ranks *ranks, const struct entry *entry);

/* Numbers the ranks in the catalog. `stated` is the rank that the file states, or -1. */
void chrome_ranks_number(struct chrome_ranks *ranks, int64_t stated, const char *path);
void chrome_ranks_free(struct chrome_ranks *ranks);

#endif
