/* Makes operations from the communication kernels in a PyTorch trace. */
#ifndef IMPORT_KINETO_COLLECTIVES_H
#define IMPORT_KINETO_COLLECTIVES_H

#include "event/sink.h"
#include "import/kineto/kineto.h"
#include "import/trace_event/entry.h"

/* What PyTorch's profiler says of one call of a collective. */
struct element_type {
    const char *name;
    unsigned bytes;
    const char *in_shapes; /* how the list of an operator's input types spells it */
};

/* A field is zero where nothing is known. */
struct kineto_call {
    const char *function;
    const struct element_type *type;
    uint64_t elements_in;
    uint64_t elements_out;
    uint64_t sequence; /* its number + 1 among all calls of the process group */
    uint32_t group;    /* the process group's number + 1, which the caller sets */
};

/* Reads the call from the metadata on a kernel or on `record_param_comms`. */
struct kineto_call kineto_call_of_metadata(const struct entry *entry);

/* Reads the call from the name and the shapes of an annotation such as `nccl:all_reduce`. */
struct kineto_call kineto_call_of_annotation(const struct entry *entry);

/* Returns the bytes of this rank's own part of the call, or 0 if that cannot be told. */
uint64_t kineto_call_bytes(const struct kineto_call *call, uint32_t ranks);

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
    uint32_t cycle;
    bool is_nccl;
};

struct kineto_launch {
    uint64_t correlation;
    int64_t time_ns;
    uint32_t track;
    bool is_of_graph;
};

/* A PyTorch process group, which becomes a communicator. */
struct kineto_group {
    uint64_t id;
    const char *name;
    const char *ranks; /* as text */
    uint32_t size;
    uint32_t member;
    uint32_t first_gpu; /* the lowest number of its kernels' GPUs + 1, or 0 */
    uint32_t gpu_place; /* of a copy for another GPU: how far that comes after the first */
    bool has_kernels;
    bool lacks_sequences;
};

/* The caller sets the first three fields, and zeroes the other fields. */
struct kineto_collectives {
    struct catalog *catalog;
    uint32_t process;
    struct sink *sink;

    uint32_t cycle;        /* the profiling cycle that is being read, from 0 */
    bool nccl_is_matched;  /* NCCL's plugin has reported the collectives of its kernels */
    struct vector kernels; /* struct kineto_span, like the next two */
    struct vector records;
    struct vector annotations;
    struct vector launches;
    struct table groups;
};

void kineto_collectives_take(struct kineto_collectives *collectives, enum kineto_role role,
                             const struct entry *entry, const struct event *event, uint32_t track);

/* Adds a kernel for which there is no entry. */
void kineto_collectives_add(struct kineto_collectives *collectives, const struct event *kernel,
                            uint32_t track, struct kineto_call call);

/* Fills in what a kernel does not say from the host spans around its launch. */
void kineto_collectives_join(struct kineto_collectives *collectives);

/* Passes the operations on. It waits for the file's end, since entries come in no order and the
 * rank may come last. */
void kineto_collectives_finish(struct kineto_collectives *collectives, struct kineto_job job);
void kineto_collectives_free(struct kineto_collectives *collectives);

#endif
