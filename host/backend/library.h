/* Loads a vendor's library with dlopen, so that gputap links none and one build runs anywhere. */
#ifndef BACKEND_LIBRARY_H
#define BACKEND_LIBRARY_H

#include "base/status.h"

struct library_symbol {
    const char *name;
    size_t offset; /* where its pointer is in the caller's `struct functions` */
};

/* Apply these to a list of X(name, parameters...), whose functions all return an int. */
#define LIBRARY_POINTER(name, ...) int (*(name))(__VA_ARGS__);
#define LIBRARY_SYMBOL(name, ...) {#name, offsetof(struct functions, name)},

struct library {
    const char *description;
    const char *const *file_names; /* ends with NULL; the first is named in errors */
    const struct library_symbol *symbols;
    size_t symbol_count;
    void *functions;
    bool loaded;
};

/* Stores the function's address, or NULL, in the function pointer at `pointer`, and returns it. */
void *library_find(void *handle, const char *name, void *pointer);

/* Whether the preloaded library is in the process. library_find never returns its wrappers. */
bool library_lookups_are_wrapped(void);

/* Fills the table, with NULL for each function that is missing. Returns the first such name. */
const char *library_bind(void *handle, const struct library_symbol *symbols, size_t count,
                         void *functions);

/* Loads the library for good, preferring a copy that the process has already. */
gt_status library_load(struct library *library);
/* Returns the handle of the copy that the process has loaded, or NULL. */
void *library_in_process(const struct library *library);

static inline bool library_is_in_process(const struct library *library)
{
    return library_in_process(library) != NULL;
}

#endif
