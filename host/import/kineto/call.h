/* What PyTorch's profiler says of one call of a collective. */
#ifndef IMPORT_KINETO_CALL_H
#define IMPORT_KINETO_CALL_H

#include "import/trace_event/entry.h"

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

#endif
