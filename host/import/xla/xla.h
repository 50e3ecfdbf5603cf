/* Rewrites the entries of XLA's profiler, which JAX and TensorFlow use, in PyTorch's terms. */
#ifndef IMPORT_XLA_XLA_H
#define IMPORT_XLA_XLA_H

#include "base/table.h"
#include "import/trace_event/entry.h"

/* All zeros is a trace that has not shown itself to be XLA's. */
struct xla_names {
    struct table rows; /* what the metadata says of each process and thread */
    bool is_xla;
};

/* Whether the entry is metadata that names a process as XLA does. `gpu` gets its number, or -1. */
bool xla_names_process(const struct entry *entry, int64_t *gpu);

/* Give it every entry. It leaves those of other tools unchanged. */
void xla_translate(struct xla_names *names, struct entry *entry, uint64_t process_key,
                   uint64_t thread_key);
void xla_names_free(struct xla_names *names);

/* XLA names a file HOST.trace.json.gz. Returns that host, interned, or NULL. */
const char *xla_host_in_name(const char *path, struct table *texts);

#endif
