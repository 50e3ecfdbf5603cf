/* Which ranks live, as their traces in this one's folder show. */
#ifndef MONITOR_HEALTH_HEARTBEATS_H
#define MONITOR_HEALTH_HEARTBEATS_H

#include <gputap/host/health.h>

#include "base/macros.h"

struct heartbeats {
    const char *trace;  /* this process's, as a whole path */
    int64_t began_ns;   /* its stamp when it began */
    int64_t timeout_ns; /* of silence */
};

/* When the file was last written, on its file system's clock; -1 if it is not there. */
int64_t heartbeats_stamp_ns(const char *path);

/* Whether a rank is one of the few that watch unasked. If all did, the file server's work would
 * grow with the square of the ranks. */
bool heartbeats_is_watcher(int64_t rank, int64_t size);

/* Fills in the counts and lists of a group that has its rank and size. They are left as they are if
 * the folder cannot be read. */
void heartbeats_look(const struct heartbeats *heartbeats, struct gt_group_state *group);

#endif
