/* Wraps the calls that the program's own profiler makes to CUPTI, so that gputap can make way. */
#include "preload/binding.h"
#include "runtime/hooks.h"

static const struct cupti_sharing *share(void *library, bool is_alone)
{
    static __typeof__(gt_private_share_cupti) *hook; /* atomic, like the next */
    static bool has_looked;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)) {
        __atomic_store_n(&hook, (__typeof__(hook))gputap_function("gt_private_share_cupti"),
                         __ATOMIC_RELAXED);
        __atomic_store_n(&has_looked, true, __ATOMIC_RELEASE);
    }

    __typeof__(hook) found = __atomic_load_n(&hook, __ATOMIC_RELAXED);
    return found && (library || is_alone) ? found(library, is_alone, sizeof(struct cupti_sharing))
                                          : NULL;
}

void make_way_for_cupti(void)
{
    share(NULL, true);
}

#define SHARE(identifier, arguments)                                   \
    const struct cupti_sharing *sharing = share(real->library, false); \
    return (sharing ? sharing->identifier : REAL(identifier))arguments;

#define MAKE_WAY(identifier, arguments) \
    make_way_for_cupti();               \
    return REAL(identifier) arguments;

#define WRAP(name, parameters, arguments) \
    DEFINE_WRAPPERS(name, #name, parameters, CUPTI_NOT_STARTED, SHARE, arguments)
#define WRAP_V2(name, parameters, arguments) \
    DEFINE_WRAPPERS(name, #name, parameters, CUPTI_NOT_STARTED, MAKE_WAY, arguments)

CUPTI_SHARED_FUNCTIONS(WRAP)
CUPTI_V2_FUNCTIONS(WRAP_V2)

struct wrapped *const cupti_wrapped[] = {CUPTI_SHARED_FUNCTIONS(LIST_WRAPPED)
                                             CUPTI_V2_FUNCTIONS(LIST_WRAPPED) NULL};
