/* Wraps the CUDA driver's calls that load, launch and unload kernels, so that a kernel that asks
 * for the default tap has it before it runs. This needs no CUPTI, which another tool may have. */
#include <string.h>

#include "preload/binding.h"
#include "runtime/hooks.h"

enum {
    CUDA_NOT_FOUND = 500,
    FIRST_UNKNOWN_CUDA = 14000, /* it may give these names to functions with other parameters */
    VARIANTS = 4 /* of a function: for the two kinds of default stream, and for CUDA's releases */
};

/* The start of CUDA_KERNEL_NODE_PARAMS. Only version 2 has `kernel`, for when `function` is NULL.
 */
struct kernel_node {
    void *function;
    unsigned sizes[7];
    void **values;
    void **extra;
    void *kernel;
};

/* `function` is an atomic cache. */
static any_function *hook(const char *name, any_function **function)
{
    static bool is_missing; /* atomic */
    any_function *found = __atomic_load_n(function, __ATOMIC_ACQUIRE);
    if (found || __atomic_load_n(&is_missing, __ATOMIC_RELAXED))
        return found;

    found = gputap_function(name);
    if (!found)
        __atomic_store_n(&is_missing, true, __ATOMIC_RELAXED);
    __atomic_store_n(function, found, __ATOMIC_RELEASE);
    return found;
}

static void prepare(void *function)
{
    static any_function *cached;
    any_function *found = hook("gt_private_prepare_function", &cached);
    if (found)
        ((__typeof__(gt_private_prepare_function) *)found)(function);
}

static void prepare_node(const struct kernel_node *node)
{
    if (node)
        prepare(node->function ? node->function : node->kernel);
}

static void forget(void)
{
    static any_function *cached;
    any_function *found = hook("gt_private_forget_functions", &cached);
    if (found)
        found();
}

static void *handed_out(const char *name, int version, void *address);

/* Opening a tap waits for running kernels, as loading a kernel does. A program that loads all its
 * kernels before it starts a persistent one gets its tap then, too.
 *
 * X(name, (parameters), (arguments), before the call, after it if it succeeded) */
/* clang-format off */
#define SIZES unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz, unsigned shared
#define PASS_SIZES x, y, z, bx, by, bz, shared
#define NODE const struct kernel_node *of

#define LAUNCHES(X, ending) \
    X(cuLaunchKernel##ending, (void *function, SIZES, void *stream, void **values, void **extra), \
      (function, PASS_SIZES, stream, values, extra), prepare(function), ) \
    X(cuLaunchCooperativeKernel##ending, (void *function, SIZES, void *stream, void **values), \
      (function, PASS_SIZES, stream, values), prepare(function), ) \
    X(cuLaunchKernelEx##ending, (const void *config, void *function, void **values, void **extra), \
      (config, function, values, extra), prepare(function), )

#define ENDS(X, ending) \
    X(cuCtxDestroy##ending, (void *context), (context), forget(), ) \
    X(cuDevicePrimaryCtxReset##ending, (int device), (device), forget(), ) \
    X(cuDevicePrimaryCtxRelease##ending, (int device), (device), forget(), )

#define NODES(X, ending) \
    X(cuGraphAddKernelNode##ending, (void **node, void *graph, const void *after, size_t count, NODE), \
      (node, graph, after, count, of), prepare_node(of), ) \
    X(cuGraphKernelNodeSetParams##ending, (void *node, NODE), (node, of), prepare_node(of), ) \
    X(cuGraphExecKernelNodeSetParams##ending, (void *graph, void *node, NODE), (graph, node, of), \
      prepare_node(of), )

#define OTHERS(X) \
    X(cuModuleGetFunction, (void **function, void *module, const char *name), \
      (function, module, name), , prepare(*function)) \
    X(cuKernelGetFunction, (void **function, void *kernel), (function, kernel), , \
      prepare(*function)) \
    X(cuKernelGetAttribute, (int *value, int attribute, void *kernel, int device), \
      (value, attribute, kernel, device), , prepare(kernel)) \
    X(cuModuleUnload, (void *module), (module), forget(), ) \
    X(cuLibraryUnload, (void *library), (library), forget(), )

/* Version 1 has no `status`, and ignores the register that holds it. */
#define LOOKUP(X, ending) \
    X(cuGetProcAddress##ending, \
      (const char *name, void **function, int version, uint64_t flags, int *status), \
      (name, function, version, flags, status), , \
      if (function && *function) *function = handed_out(name, version, *function))

/* The names that cuGetProcAddress takes have no ending, and its symbols are these and some more. */
#define NAMES(X) LAUNCHES(X, ) NODES(X, ) ENDS(X, ) OTHERS(X) LOOKUP(X, )
#define SYMBOLS(X) NAMES(X) LAUNCHES(X, _ptsz) NODES(X, _v2) ENDS(X, _v2) LOOKUP(X, _v2)
/* clang-format on */

#define CALL(real_function, arguments, before, after) \
    before;                                           \
    int result = (real_function)arguments;            \
    if (result == 0) {                                \
        after;                                        \
    }                                                 \
    return result;

#define CALL_BOUND(identifier, ...) CALL(REAL(identifier), __VA_ARGS__)
#define WRAP(name, parameters, ...) \
    DEFINE_WRAPPERS(name, #name, parameters, CUDA_NOT_FOUND, CALL_BOUND, __VA_ARGS__)

SYMBOLS(WRAP)

struct wrapped *const cuda_wrapped[] = {SYMBOLS(LIST_WRAPPED) NULL};

/* The runtime gets its functions from cuGetProcAddress, whose results need not be the driver's
 * symbols. So each address that a name has stood for gets a wrapper of its own. */
#define WRAP_VARIANT(number, name, parameters, ...)                                   \
    static int name##_##number parameters                                             \
    {                                                                                 \
        void *address = __atomic_load_n(&name##_addresses[number], __ATOMIC_RELAXED); \
        CALL(__extension__(__typeof__(name##_##number) *) address, __VA_ARGS__)       \
    }
#define WRAP_VARIANTS(name, ...)             \
    static void *name##_addresses[VARIANTS]; \
    WRAP_VARIANT(0, name, __VA_ARGS__)       \
    WRAP_VARIANT(1, name, __VA_ARGS__)       \
    WRAP_VARIANT(2, name, __VA_ARGS__)       \
    WRAP_VARIANT(3, name, __VA_ARGS__)
#define LIST_VARIANTS(name, ...)                                                    \
    {#name,                                                                         \
     name##_addresses,                                                              \
     {(any_function *)name##_0, (any_function *)name##_1, (any_function *)name##_2, \
      (any_function *)name##_3}},

NAMES(WRAP_VARIANTS)

static const struct variants {
    const char *name;
    void **addresses; /* atomic */
    any_function *wrappers[VARIANTS];
} all_variants[] = {NAMES(LIST_VARIANTS)};

static void *handed_out(const char *name, int version, void *address)
{
    for (size_t i = 0; version < FIRST_UNKNOWN_CUDA && i < COUNT_OF(all_variants); i++) {
        const struct variants *variants = &all_variants[i];
        for (size_t number = 0; number < VARIANTS && !strcmp(variants->name, name); number++) {
            void *taken = NULL;
            if (__atomic_compare_exchange_n(&variants->addresses[number], &taken, address, false,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
                taken == address)
                return __extension__(void *) variants->wrappers[number];
        }
    }
    return address;
}
