/* How the preloaded library tells libgputap that the process is about to end without running its
 * exit handlers. */
#ifndef RUNTIME_ENDING_H
#define RUNTIME_ENDING_H

#include <stdbool.h>

enum ending {
    ENDING_CERTAIN,  /* _exit, or a fatal signal */
    ENDING_PATIENT,  /* a fatal signal that can be put off for a moment */
    ENDING_EXEC,     /* ENDING_AVERTED follows if the exec fails */
    ENDING_POSSIBLE, /* the process may go on, and nothing will say so */
    ENDING_AVERTED
};

struct ending_watcher {
    /* `signal_number` is the signal that ends the process, or 0. It returns false to have an
     * ENDING_PATIENT put off, since the calling thread may hold a lock that the trace needs. */
    bool (*seal)(enum ending ending, int signal_number);
    /* Whether the calling thread is one of those that complete the trace. */
    bool (*needs_this_thread)(void);
    struct ending_watcher *next;
};

/* The type of the preloaded library's gt_private_watch_ending. Each copy of libgputap calls that
 * once, and is never unloaded. */
typedef void ending_watch(struct ending_watcher *watcher);

#endif
