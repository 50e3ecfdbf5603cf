/* Finds the function that a wrapped call would have reached, and gputap's own libraries. */
#ifndef PRELOAD_BINDING_H
#define PRELOAD_BINDING_H

#include "base/macros.h"

typedef void any_function(void);

/* The real function for the callers in one loaded object. Libraries that were opened with
 * RTLD_LOCAL, as Python opens them, can each have their own HIP or MPI. */
struct binding {
    uintptr_t callers_start;
    uintptr_t callers_end;
    any_function *function;
    void *library; /* a handle that keeps the function's library loaded */
    struct binding *next;
};

struct wrapped {
    const char *name;
    void (*adjust)(struct binding *binding, const char *name); /* changes a new one; may be NULL */
    struct binding *bindings;                                  /* atomic */
};

/* Returns NULL, with a warning, if no library has the function. */
const struct binding *binding_make(struct wrapped *wrapped, const void *caller);

static inline const struct binding *binding_find(struct wrapped *wrapped, const void *caller)
{
    const struct binding *binding = __atomic_load_n(&wrapped->bindings, __ATOMIC_ACQUIRE);
    for (; binding; binding = binding->next)
        if ((uintptr_t)caller >= binding->callers_start && (uintptr_t)caller < binding->callers_end)
            return binding;
    return binding_make(wrapped, caller);
}

/* Opens the loaded copy of `file`, or else the installed one. On NULL, dlerror has the reason. */
void *own_library(const char *file);

/* Like dlsym, for a function. `library` may be NULL. */
any_function *function_in(void *library, const char *name);

/* Returns a function of libgputap's, or NULL with a warning. */
any_function *gputap_function(const char *name);

void preload_say(const char *format, ...) PRINTF_LIKE(1);

#endif
