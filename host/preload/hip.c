/* Wraps HIP's public calls. The wrappers have no symbol version, so they match any version. */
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

#define WRAPPER(identifier, symbol, shown, parameters, arguments, ...)                    \
    GT_API int identifier parameters __asm__(symbol);                                     \
    int identifier parameters                                                             \
    {                                                                                     \
        static struct wrapped wrapped = {.name = symbol};                                 \
        static uint32_t type;                                                             \
        const struct binding *real = binding_find(&wrapped, __builtin_return_address(0)); \
        if (!real)                                                                        \
            return HIP_NO_SUCH_SYMBOL;                                                    \
                                                                                          \
        struct hip_call call = {                                                          \
            .function = shown, .library = real->library, .type = &type, __VA_ARGS__};     \
        const struct hip_tracer *tracer = enter(&call);                                   \
        return leave(tracer, &call, ((__typeof__(identifier) *)real->function)arguments); \
    }

#define WRAP(name, ...) WRAPPER(name, #name, #name, __VA_ARGS__)
#define WRAP_TWIN(name, ...) \
    WRAPPER(name##_spt, #name "_spt", #name, __VA_ARGS__, .per_thread = true)
#define WRAP_MANGLED(name, ...) WRAPPER(name##_mangled, HIP_EXT_LAUNCH_SYMBOL, #name, __VA_ARGS__)

HIP_5_2_WITH_TWINS(WRAP)
HIP_5_2_WITH_TWINS(WRAP_TWIN)
HIP_5_2(WRAP)
HIP_EXT_LAUNCH(WRAP)
HIP_EXT_LAUNCH(WRAP_MANGLED)
HIP_5_7(WRAP)
HIP_7_0(WRAP)
