/* A profiler plugin's host: it loads the plugin, and lets through the events that NCCL would. */
#ifndef TESTS_NCCL_HOST_H
#define TESTS_NCCL_HOST_H

#include "nccl/interface.h"

struct host {
    void *library;
    const struct profiler *plugin;
    int version;
    int mask;
    int forced_mask; /* is sent too, as for tasks that were queued under another mask */
};

/* One rank's view of a communicator. */
struct communicator {
    struct host *host;
    const char *name;
    uint64_t hash;
    int nodes, size, rank;
    void *context;
    uint64_t started[KINDS]; /* no kind is started by two threads */
};

_Noreturn void fail(const char *what, const char *detail);

void host_load(struct host *host, const char *path, int version);
void host_unload(struct host *host);

void communicator_init(struct communicator *communicator);
void communicator_finalize(struct communicator *communicator);

/* Whether the version has this kind, and the mask has it or one of its descendants. */
bool host_sends(const struct host *host, enum kind kind);

/* What the version does not define is junk, so that reading another version's field shows. */
void descriptor_init(struct descriptor *descriptor, const struct communicator *communicator,
                     enum kind kind, void *parent);

/* These pass on any handle, even NULL. */
void host_record(const struct host *host, void *handle, int state,
                 union state_arguments *arguments);
void host_stop(const struct host *host, void *handle);

/* Gives NULL if the event is not sent, or is declined. The other two then do nothing. */
void *event_start(struct communicator *communicator, struct descriptor *descriptor);
void event_record(const struct communicator *communicator, void *handle, enum state state,
                  union state_arguments *arguments);
void event_stop(const struct communicator *communicator, void *handle);

#endif
