/* Gives the default tap to the HIP code that asks for it. HIP cannot say which module a compiled-in
 * kernel is from, so a device's first launch fills in the variables of all of them. */
#include <pthread.h>

#include "runtime/default_tap.h"
#include "runtime/hooks.h"
#include "source/hip/hip.h"

struct variable {
    const void *on_host; /* NULL once another variable has that address */
    uint64_t filled;     /* a bit for each device */
};

/* The lock is never held while HIP is called. Two threads may therefore fill in one variable, which
 * does no harm since they write the same bytes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct vector variables;
static bool has_variables; /* atomic */

void default_tap_note_hip_variable(const void *variable, bool is_default_tap)
{
    pthread_mutex_lock(&lock);
    vector_each (&variables, struct variable, known)
        if (known->on_host == variable)
            known->on_host = NULL;

    struct variable *added = is_default_tap ? vector_push(&variables, struct variable) : NULL;
    if (added) {
        *added = (struct variable){.on_host = variable};
        __atomic_store_n(&has_variables, true, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
}

static void fill_in_variables(uint64_t device_bit)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < variables.count; i++) {
        struct variable variable = *vector_at(&variables, struct variable, i);
        if (!variable.on_host || variable.filled & device_bit)
            continue;

        pthread_mutex_unlock(&lock);
        default_tap_fill_in(&hip_backend, hip_default_tap_at(variable.on_host));
        pthread_mutex_lock(&lock);
        vector_at(&variables, struct variable, i)->filled |= device_bit;
    }
    pthread_mutex_unlock(&lock);
}

/* A reset frees the tap's pool, which the polling thread must not read after that. */
static void before_reset(void)
{
    struct backend_device device = {.backend = &hip_backend};
    if (hip_backend.describe_current(&device) == GT_OK)
        default_tap_close(&device);

    pthread_mutex_lock(&lock);
    vector_each (&variables, struct variable, variable)
        variable->filled = 0;
    pthread_mutex_unlock(&lock);
}

void default_tap_before_hip_call(const struct hip_call *call)
{
    if (call->action == HIP_RESETS && default_tap_was_opened(GT_BACKEND_HIP))
        before_reset();

    bool launches = call->action == HIP_LAUNCHES || call->action == HIP_LAUNCHES_MODULE ||
                    call->action == HIP_LAUNCHES_GRAPH || call->action == HIP_STARTS_OTHER_WORK;
    if (!launches || !__atomic_load_n(&has_variables, __ATOMIC_RELAXED) || !gt_private_attach())
        return;

    int device = hip_runtime_is_usable(call->library) ? hip_current_device() : -1;
    if (device >= 0 && device < HIP_MAX_DEVICES)
        fill_in_variables(UINT64_C(1) << device);
}

void default_tap_after_hip_call(const struct hip_call *call, int result)
{
    if (call->action == HIP_LOADS_MODULE && result == 0 && gt_private_attach() &&
        hip_runtime_is_usable(call->library))
        default_tap_fill_in(&hip_backend, hip_default_tap_in(*(void *const *)call->kernel));
}

void default_tap_hip_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
