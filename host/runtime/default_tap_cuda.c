/* Gives the default tap to each CUDA module that asks for it, before the module's first launch.
 * The preloaded library calls this for every launch, so what has been seen is remembered. */
#include "backend/cuda_modules.h"
#include "backend/events.h"
#include "runtime/default_tap.h"
#include "runtime/hooks.h"
#include "runtime/runtime.h"

enum { MAX_SEEN = 1 << 18 };

struct seen_key {
    void *context;
    void *handle; /* of a function or a module */
};

/* The lock is never held while the driver is called. Two threads may therefore fill in one module,
 * which does no harm since they write the same bytes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table seen;
static bool is_stale; /* atomic */

static bool was_seen(struct seen_key key)
{
    pthread_mutex_lock(&lock);
    if (__atomic_exchange_n(&is_stale, false, __ATOMIC_RELAXED) || table_count(&seen) >= MAX_SEEN)
        table_free(&seen);
    bool found = table_get(&seen, &key) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

static void note_seen(struct seen_key key)
{
    pthread_mutex_lock(&lock);
    table_intern(&seen, &key, sizeof key, sizeof key);
    pthread_mutex_unlock(&lock);
}

void gt_private_prepare_function(void *function)
{
    void *context = function && gt_private_attach() ? cuda_current_context() : NULL;
    if (!context || was_seen((struct seen_key){context, function}))
        return;

    int mode = gpu_exchange_capture_mode(&cuda_backend, CAPTURE_MODE_RELAXED);
    struct seen_key module = {context, cuda_module_of(function)};
    if (module.handle && !was_seen(module)) {
        default_tap_fill_in(&cuda_backend, cuda_default_tap_in(module.handle));
        note_seen(module);
    }
    gpu_exchange_capture_mode(&cuda_backend, mode);
    note_seen((struct seen_key){context, function});
}

void gt_private_forget_functions(void)
{
    __atomic_store_n(&is_stale, true, __ATOMIC_RELAXED);
}

void default_tap_cuda_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    seen = (struct table){0};
}
