/* Makes operations from the NCCL and RCCL kernels in a PyTorch trace. */
#ifndef IMPORT_KINETO_COLLECTIVES_H
#define IMPORT_KINETO_COLLECTIVES_H

#include "event/sink.h"
#include "import/kineto/call.h"
#include "import/kineto/kineto.h"

/* What the trace's `distributedInfo` says. A field is 0 or less where it says nothing. */
struct kineto_job {
    int64_t world_size;
    int64_t groups;
};

/* A collective's kernel, or a host span that may have launched one. */
struct kineto_span {
    int64_t start_ns;
    int64_t duration_ns;
    uint64_t correlation;
    uint32_t track;
    uint32_t site;
    struct kineto_call call;
};

/* A PyTorch process group, which becomes a communicator. */
struct kineto_group {
    uint64_t id;
    const char *name;
    const char *ranks; /* as text */
    uint32_t size;
    uint32_t member;
    uint32_t gpu; /* + 1, of its kernels; NONE if they are on several */
    bool lacks_sequences;
};

/* The caller sets the first three fields, and zeroes the rest. */
struct kineto_collectives {
    struct catalog *catalog;
    uint32_t process;
    struct sink *sink;

    struct vector kernels; /* struct kineto_span, like the next two */
    struct vector records;
    struct vector annotations;
    struct vector launches;
    struct table groups;
};

void kineto_collectives_take(struct kineto_collectives *collectives, enum kineto_role role,
                             const struct entry *entry, const struct event *event, uint32_t track);

/* Fills in what a kernel does not say from the host spans around its launch. */
void kineto_collectives_join(struct kineto_collectives *collectives);

/* Passes the operations on. It waits for the file's end, since entries come in no order and the
 * rank may come last. */
void kineto_collectives_finish(struct kineto_collectives *collectives, struct kineto_job job);
void kineto_collectives_free(struct kineto_collectives *collectives);

#endif
