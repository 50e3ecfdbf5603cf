/* Shares CUPTI's one subscription between gputap and the program's own profiler. It is made for
 * whoever comes first, and each gets the callbacks that it enabled. */
#include "source/cupti/cupti.h"

enum { DOMAINS = 16 };

static void *subscriber; /* NULL while neither is subscribed */

/* Callbacks read all of these without the lock, so they are atomic. */
static bool is_listening;
static bool ours[DOMAINS][CUPTI_MAX_CALLS];
static bool programs[DOMAINS][CUPTI_MAX_CALLS];
static cupti_callback *program_callback;
static void *program_data;

static _Thread_local bool is_detaching;

static bool is_in_table(int domain, uint32_t which)
{
    return domain >= 0 && domain < DOMAINS && which < CUPTI_MAX_CALLS;
}

static bool is_ours(int domain, uint32_t which)
{
    return is_in_table(domain, which) && __atomic_load_n(&ours[domain][which], __ATOMIC_RELAXED);
}

/* gputap enables nothing outside the table, so the program must have asked for it. */
static bool is_programs(int domain, uint32_t which)
{
    return !is_in_table(domain, which) ||
           __atomic_load_n(&programs[domain][which], __ATOMIC_RELAXED);
}

static void set_domain(bool table[DOMAINS][CUPTI_MAX_CALLS], int domain, bool enabled)
{
    for (uint32_t which = 0; is_in_table(domain, which); which++)
        __atomic_store_n(&table[domain][which], enabled, __ATOMIC_RELAXED);
}

static void clear(bool table[DOMAINS][CUPTI_MAX_CALLS])
{
    for (int domain = 0; domain < DOMAINS; domain++)
        set_domain(table, domain, false);
}

static void unsubscribe(void)
{
    cupti.cuptiUnsubscribe(subscriber);
    cupti_forget_subscription();
}

static void dispatch(void *unused, int domain, uint32_t which, const void *data)
{
    if (is_detaching && domain == CUPTI_DRIVER_CALLS &&
        ((const struct cupti_call *)data)->site != CUPTI_ENTER) {
        unsubscribe();
        cupti.cuptiFinalize();
        return;
    }

    if (is_ours(domain, which))
        cupti_take_callback(unused, domain, which, data);

    /* This pairs with the release in cupti_program_subscribe. */
    cupti_callback *callback = __atomic_load_n(&program_callback, __ATOMIC_ACQUIRE);
    if (callback && is_programs(domain, which))
        callback(__atomic_load_n(&program_data, __ATOMIC_RELAXED), domain, which, data);
}

static int subscribe(void)
{
    int result = subscriber ? 0 : cupti.cuptiSubscribe(&subscriber, dispatch, NULL);
    subscriber = result == 0 ? subscriber : NULL;
    return result;
}

void cupti_forget_subscription(void)
{
    subscriber = NULL;
    __atomic_store_n(&is_listening, false, __ATOMIC_RELAXED);
    __atomic_store_n(&program_callback, NULL, __ATOMIC_RELAXED);
    clear(ours);
    clear(programs);
}

bool cupti_is_listening(void)
{
    return __atomic_load_n(&is_listening, __ATOMIC_RELAXED);
}

bool cupti_program_is_subscribed(void)
{
    return __atomic_load_n(&program_callback, __ATOMIC_RELAXED) != NULL;
}

static void listen_to(int domain, uint32_t which)
{
    __atomic_store_n(&ours[domain][which], true, __ATOMIC_RELAXED);
    cupti.cuptiEnableCallback(true, subscriber, domain, which);
}

int cupti_listen(void)
{
    int result = subscribe();
    if (result != 0)
        return result;

    cupti_calls_start();
    for (int domain = CUPTI_DRIVER_CALLS; domain <= CUPTI_RUNTIME_CALLS; domain++) {
        for (uint32_t which = 1; which < CUPTI_MAX_CALLS; which++) {
            const char *name = NULL;
            if (cupti.cuptiGetCallbackName(domain, which, &name) == 0 && name &&
                cupti_calls_want(domain, which, name))
                listen_to(domain, which);
        }
    }
    listen_to(CUPTI_RESOURCES, CUPTI_DRIVER_STARTED);
    listen_to(CUPTI_RESOURCES, CUPTI_MODULE_LOADED);
    __atomic_store_n(&is_listening, true, __ATOMIC_RELAXED);
    return 0;
}

void cupti_stop_listening(void)
{
    if (!__atomic_exchange_n(&is_listening, false, __ATOMIC_RELAXED))
        return;
    if (!cupti_program_is_subscribed()) {
        unsubscribe();
        return;
    }

    for (int domain = 0; domain < DOMAINS; domain++)
        for (uint32_t which = 0; which < CUPTI_MAX_CALLS; which++)
            if (is_ours(domain, which) && !is_programs(domain, which))
                cupti.cuptiEnableCallback(false, subscriber, domain, which);
    clear(ours);
}

/* cuptiFinalize is safe only at the end of a call to CUDA, so one is made for the purpose. */
void cupti_detach(void)
{
    cupti.cuptiEnableDomain(true, subscriber, CUPTI_DRIVER_CALLS);
    is_detaching = true;
    cupti_call_driver();
    is_detaching = false;
}

/* CUPTI itself refuses a second subscriber, and a NULL. */
int cupti_program_subscribe(void **handle, cupti_callback *callback, void *data)
{
    if (!handle || !callback || cupti_program_is_subscribed())
        return cupti.cuptiSubscribe(handle, callback, data);

    int result = subscribe();
    if (result == 0) {
        *handle = subscriber;
        __atomic_store_n(&program_data, data, __ATOMIC_RELAXED);
        __atomic_store_n(&program_callback, callback, __ATOMIC_RELEASE);
    }
    return result;
}

static bool is_programs_handle(const void *handle)
{
    return handle == subscriber && cupti_program_is_subscribed();
}

/* A handle that the program has given up may still be gputap's, so CUPTI gets NULL to refuse. */
static void *checked(void *handle)
{
    return handle == subscriber && !cupti_program_is_subscribed() ? NULL : handle;
}

int cupti_program_enable_callback(uint32_t enable, void *handle, int domain, uint32_t which)
{
    if (!is_programs_handle(handle) || !is_in_table(domain, which))
        return cupti.cuptiEnableCallback(enable, checked(handle), domain, which);

    __atomic_store_n(&programs[domain][which], enable != 0, __ATOMIC_RELAXED);
    return cupti.cuptiEnableCallback(enable || is_ours(domain, which), handle, domain, which);
}

/* gputap's callbacks must not be off even for a moment, or a call would lose its end. */
int cupti_program_enable_domain(uint32_t enable, void *handle, int domain)
{
    if (!is_programs_handle(handle))
        return cupti.cuptiEnableDomain(enable, checked(handle), domain);

    bool has_ours =
        cupti_is_listening() && domain >= CUPTI_DRIVER_CALLS && domain <= CUPTI_RESOURCES;
    for (uint32_t which = 1; !enable && has_ours && which < CUPTI_MAX_CALLS; which++)
        if (is_programs(domain, which) && !is_ours(domain, which))
            cupti.cuptiEnableCallback(false, handle, domain, which);

    set_domain(programs, domain, enable != 0);
    return !enable && has_ours ? 0 : cupti.cuptiEnableDomain(enable, handle, domain);
}

int cupti_program_enable_domains(uint32_t enable, void *handle)
{
    if (!is_programs_handle(handle))
        return cupti.cuptiEnableAllDomains(enable, checked(handle));

    bool keeps_ours = !enable && cupti_is_listening();
    for (int domain = 1; domain < DOMAINS; domain++) {
        if (keeps_ours)
            cupti_program_enable_domain(false, handle, domain);
        else
            set_domain(programs, domain, enable != 0);
    }
    return keeps_ours ? 0 : cupti.cuptiEnableAllDomains(enable, handle);
}

int cupti_program_unsubscribe(void *handle)
{
    if (!is_programs_handle(handle))
        return cupti.cuptiUnsubscribe(checked(handle));

    if (cupti_is_listening()) {
        cupti_program_enable_domains(false, handle);
        __atomic_store_n(&program_callback, NULL, __ATOMIC_RELAXED);
    } else {
        unsubscribe();
    }
    return 0;
}
