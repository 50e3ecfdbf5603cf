/* Wraps HIP's public calls. The wrappers have no symbol version, so they match any version. */
#include <gputap/device/handle.h>
#include <string.h>

#include "preload/binding.h"
#include "preload/hip_functions.h"
#include "runtime/hooks.h"
#include "source/hip/api.h"

/* This is set during a wrapped call, since old runtimes call their own public functions. */
static _Thread_local bool is_inside;

static const struct hip_tracer *find_tracer(void)
{
    static const struct hip_tracer *tracer; /* atomic, like the next */
    static bool has_looked;
    if (LIKELY(__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)))
        return __atomic_load_n(&tracer, __ATOMIC_RELAXED);

    __typeof__(gt_private_hip_tracer) *get =
        (__typeof__(get))gputap_function("gt_private_hip_tracer");
    const struct hip_tracer *found = get ? get(sizeof(struct hip_call)) : NULL;
    if (get && !found)
        preload_say("HIP is not traced: the program's libgputap is of another version");

    __atomic_store_n(&tracer, found, __ATOMIC_RELAXED);
    __atomic_store_n(&has_looked, true, __ATOMIC_RELEASE);
    return found;
}

static const struct hip_tracer *enter(struct hip_call *call)
{
    const struct hip_tracer *tracer = is_inside || !call->library ? NULL : find_tracer();
    if (tracer) {
        is_inside = true;
        tracer->enter(call);
    }
    return tracer;
}

static int leave(const struct hip_tracer *tracer, struct hip_call *call, int result)
{
    if (tracer) {
        tracer->leave(call, result);
        is_inside = false;
    }
    return result;
}

/* A program's constructors call this for each of its variables on the device. Once one is a default
 * tap, the others matter too, since they may have the address of one that has been unloaded. */
typedef void registrar(void *modules, void *variable, char *host_name, char *name, int is_external,
                       size_t bytes, int is_constant, int is_global);
GT_API registrar register_variable __asm__("__hipRegisterVar");
void register_variable(void *modules, void *variable, char *host_name, char *name, int is_external,
                       size_t bytes, int is_constant, int is_global)
{
    static struct wrapped wrapped = {.name = "__hipRegisterVar"};
    const struct binding *real = binding_find(&wrapped, __builtin_return_address(0));
    if (!real)
        return;
    ((registrar *)real->function)(modules, variable, host_name, name, is_external, bytes,
                                  is_constant, is_global);

    static bool has_seen_one; /* atomic */
    bool is_default_tap = bytes == sizeof(gt_device) &&
                          !strncmp(name, HIP_DEFAULT_TAP_SYMBOL, strlen(HIP_DEFAULT_TAP_SYMBOL));
    if (is_default_tap)
        __atomic_store_n(&has_seen_one, true, __ATOMIC_RELAXED);
    const struct hip_tracer *tracer =
        __atomic_load_n(&has_seen_one, __ATOMIC_RELAXED) ? find_tracer() : NULL;
    if (tracer)
        tracer->note_variable(variable, is_default_tap);
}

#define TRACE(identifier, shown, arguments, ...)                                  \
    static uint32_t type;                                                         \
    struct hip_call call = {                                                      \
        .function = shown, .library = real->library, .type = &type, __VA_ARGS__}; \
    const struct hip_tracer *tracer = enter(&call);                               \
    return leave(tracer, &call, REAL(identifier) arguments);

#define WRAPPER(identifier, symbol, shown, parameters, ...) \
    DEFINE_WRAPPERS(identifier, symbol, parameters, HIP_NO_SUCH_SYMBOL, TRACE, shown, __VA_ARGS__)

#define WRAP(name, ...) WRAPPER(name, #name, #name, __VA_ARGS__)
#define WRAP_TWIN(name, ...) \
    WRAPPER(name##_spt, #name "_spt", #name, __VA_ARGS__, .per_thread = true)
#define WRAP_MANGLED(name, ...) \
    WRAPPER(name##_mangled, MANGLED_START(name) MANGLED_END_##name, #name, __VA_ARGS__)
#define LIST_TWIN(name, ...) LIST_WRAPPED(name##_spt, )
#define LIST_MANGLED(name, ...) LIST_WRAPPED(name##_mangled, )

/* The runtime hands out its own functions, which the wrappers replace. */
#define HAND_OUT(identifier, arguments)      \
    int result = REAL(identifier) arguments; \
    if (result == 0 && function)             \
        *function = wrapper_for(*function);  \
    return result;

#define WRAP_LOOKUP(name, parameters, arguments)                                      \
    DEFINE_WRAPPERS(name, #name, parameters, HIP_NO_SUCH_SYMBOL, HAND_OUT, arguments) \
    DEFINE_WRAPPERS(name##_spt, #name "_spt", parameters, HIP_NO_SUCH_SYMBOL, HAND_OUT, arguments)

/* clang-format off */
#define EACH_FUNCTION(PLAIN_NAME, TWIN, MANGLED) \
    HIP_5_2_WITH_TWINS(PLAIN_NAME) HIP_5_2_WITH_TWINS(TWIN) HIP_5_2(PLAIN_NAME) \
    HIP_EXT_LAUNCH(PLAIN_NAME) HIP_EXT_LAUNCH(MANGLED) HIP_5_7(PLAIN_NAME) HIP_7_0(PLAIN_NAME)

EACH_FUNCTION(WRAP, WRAP_TWIN, WRAP_MANGLED)
HIP_LOOKUPS(WRAP_LOOKUP)

struct wrapped *const hip_wrapped[] = {
    EACH_FUNCTION(LIST_WRAPPED, LIST_TWIN, LIST_MANGLED)
    HIP_LOOKUPS(LIST_WRAPPED) HIP_LOOKUPS(LIST_TWIN) NULL};
/* clang-format on */
