/* What PyTorch's profiler says of one call of a collective. */
#ifndef IMPORT_KINETO_CALL_H
#define IMPORT_KINETO_CALL_H

#include "import/trace_event/entry.h"

struct element_type {
    const char *name;
    unsigned bytes;
    const char *in_shapes; /* how the list of an operator's input types spells it */
};

/* All zeros where nothing is known. */
struct kineto_call {
    const char *function;
    const struct element_type *type;
    uint64_t elements_in;
    uint64_t elements_out;
    uint64_t sequence; /* + 1; it counts all functions of the process group together */
    uint32_t group;    /* + 1; left to the caller */
};

/* From the metadata on a kernel or on `record_param_comms`. */
struct kineto_call kineto_call_of_metadata(const struct entry *entry);

/* From the name and the shapes of an annotation such as `nccl:all_reduce`. */
struct kineto_call kineto_call_of_annotation(const struct entry *entry);

/* This rank's share of the call, in bytes; 0 if that cannot be told. */
uint64_t kineto_call_bytes(const struct kineto_call *call, uint32_t ranks);

#endif
