/* Finds the function that a wrapped call would have reached, and gputap's own libraries. */
#ifndef PRELOAD_BINDING_H
#define PRELOAD_BINDING_H

#include <gputap/host/types.h>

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

    /* A second wrapper, which is handed out when the program looks the function up in a library.
     * It calls that library's function, whoever its caller is. */
    any_function *by_address;
    struct binding *pinned; /* atomic */
};

/* Defines both wrappers of a function that returns an int. BODY(...) has `real`, the binding, and
 * must return. `missing` is the result if no library has the function. */
#define DEFINE_WRAPPERS(identifier, symbol, parameters, missing, BODY, ...)     \
    static int identifier##_by_address parameters;                              \
    static struct wrapped identifier##_wrapped = {                              \
        .name = symbol, .by_address = (any_function *)identifier##_by_address}; \
    static int identifier##_by_address parameters                               \
    {                                                                           \
        const struct binding *real =                                            \
            __atomic_load_n(&identifier##_wrapped.pinned, __ATOMIC_ACQUIRE);    \
        BODY(identifier, __VA_ARGS__)                                           \
    }                                                                           \
    GT_API int identifier parameters __asm__(symbol);                           \
    int identifier parameters                                                   \
    {                                                                           \
        const struct binding *real =                                            \
            binding_find(&identifier##_wrapped, __builtin_return_address(0));   \
        if (!real)                                                              \
            return missing;                                                     \
        BODY(identifier, __VA_ARGS__)                                           \
    }

#define REAL(identifier) ((__typeof__(identifier##_by_address) *)real->function)
#define LIST_WRAPPED(identifier, ...) &identifier##_wrapped,

/* The functions that are wrapped when they are looked up, too. Each list ends with NULL. */
extern struct wrapped *const hip_wrapped[], *const cupti_wrapped[], *const rocprofiler_wrapped[];
extern struct wrapped *const cuda_wrapped[];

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

/* Returns the wrapper to hand out in place of the real function at this address, or else the
 * address itself. A function is wrapped in this way for only one library. */
void *binding_pin(struct wrapped *wrapped, void *address);

/* Whether any library that is loaded has the function. */
bool binding_is_possible(const char *name);

/* lookup.c: the first is dlsym with no wrappers. The second is binding_pin for any address. */
GT_API void *gt_private_dlsym(void *handle, const char *name);
void *wrapper_for(void *address);

/* cupti.c: has gputap leave CUPTI to the program for good. */
void make_way_for_cupti(void);

/* static_cupti.c: call this with the program's own string, before it looks up cuDeviceGet. */
void notice_static_cupti(const char *name);

/* Writes the path of a file in the folder of the loaded object that has this address. */
bool path_beside(const void *address, const char *file, char *path, size_t size);

/* Opens the loaded copy of `file`, or else the installed one. On NULL, dlerror has the reason. */
void *own_library(const char *file);

/* Like dlsym, for a function. `library` may be NULL. */
any_function *function_in(void *library, const char *name);

/* Returns a function of libgputap's, or NULL with a warning. */
any_function *gputap_function(const char *name);

void preload_say(const char *format, ...) PRINTF_LIKE(1);

#endif
