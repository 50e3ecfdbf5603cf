/* Takes the calls that the program's own profiler makes to CUPTI. It gets the activity records as
 * soon as it asks. It has finished with them once it has disabled each kind and has all its buffers
 * back. It may later go on without registering again, so its clock and buffers are remembered. */
#include <string.h>

#include "base/clock.h"
#include "source/cupti/cupti.h"

enum { KINDS = 256 };

/* A profiler makes several calls to start, and gputap should not cut in between them. */
static const int64_t QUIET_NS = 50 * NS_PER_MS;

/* The lock guards these. The last kind stands for all that are higher. */
static bool is_enabled[KINDS];
static int64_t quiet_from_ns;

/* These are atomic. */
static cupti_clock *program_clock;
static cupti_buffer_request *program_request;
static cupti_buffer_return *program_return;
static int64_t lent_buffers;
static int flushes; /* how many are under way */

static bool *kind_is_enabled(int kind)
{
    return &is_enabled[MIN((unsigned)kind, KINDS - 1)];
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    __atomic_load_n(&program_request, __ATOMIC_ACQUIRE)(buffer, size, max_records);
    __atomic_fetch_add(&lent_buffers, *buffer != NULL, __ATOMIC_RELAXED);
}

static void return_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    __atomic_load_n(&program_return, __ATOMIC_ACQUIRE)(context, stream, buffer, size, used);
    __atomic_fetch_sub(&lent_buffers, buffer != NULL, __ATOMIC_RELAXED);
}

/* CUPTI cannot be told to go back to its default clock, so this one reads the same. */
static uint64_t default_clock(void)
{
    return (uint64_t)clock_read_ns(CLOCK_REALTIME);
}

static cupti_clock *clock_of_program(void)
{
    cupti_clock *clock = __atomic_load_n(&program_clock, __ATOMIC_ACQUIRE);
    return clock ? clock : default_clock;
}

void cupti_program_restore(void)
{
    cupti.cuptiActivityRegisterTimestampCallback(clock_of_program());
    if (__atomic_load_n(&program_request, __ATOMIC_RELAXED))
        cupti.cuptiActivityRegisterCallbacks(lend_buffer, return_buffer);
}

bool cupti_program_is_recording(void)
{
    return memchr(is_enabled, true, sizeof is_enabled) ||
           __atomic_load_n(&lent_buffers, __ATOMIC_RELAXED) > 0 ||
           __atomic_load_n(&flushes, __ATOMIC_RELAXED) > 0 || clock_now_ns() < quiet_from_ns;
}

static void begin_turn(void)
{
    cupti_lock();
    cupti_stand_aside();
}

static int end_turn(int result)
{
    quiet_from_ns = clock_now_ns() + QUIET_NS;
    cupti_unlock();
    return result;
}

static int register_clock(cupti_clock *clock)
{
    begin_turn();
    int result = cupti.cuptiActivityRegisterTimestampCallback(clock);
    if (result == 0)
        __atomic_store_n(&program_clock, clock, __ATOMIC_RELEASE);
    return end_turn(result);
}

static int register_buffers(cupti_buffer_request *request, cupti_buffer_return *back)
{
    if (!request || !back)
        return cupti.cuptiActivityRegisterCallbacks(request, back);

    begin_turn();
    __atomic_store_n(&program_return, back, __ATOMIC_RELEASE);
    __atomic_store_n(&program_request, request, __ATOMIC_RELEASE);
    return end_turn(cupti.cuptiActivityRegisterCallbacks(lend_buffer, return_buffer));
}

static int end_enabling(int kind, int result)
{
    *kind_is_enabled(kind) |= result == 0;
    return end_turn(result);
}

static int enable(int kind)
{
    begin_turn();
    return end_enabling(kind, cupti.cuptiActivityEnable(kind));
}

static int enable_and_dump(int kind)
{
    begin_turn();
    return end_enabling(kind, cupti.cuptiActivityEnableAndDump(kind));
}

static int enable_in_context(void *context, int kind)
{
    begin_turn();
    return end_enabling(kind, cupti.cuptiActivityEnableContext(context, kind));
}

/* While gputap records, the program has nothing to disable or to flush. */
static int disable(int kind)
{
    cupti_lock();
    *kind_is_enabled(kind) = false;
    return end_turn(cupti_is_recording() ? 0 : cupti.cuptiActivityDisable(kind));
}

/* The program's buffers may come back on CUPTI's own thread, which may then call here. So the lock
 * is not held during the flush. */
static int flush(uint32_t flags)
{
    cupti_lock();
    bool is_ours = cupti_is_recording();
    __atomic_fetch_add(&flushes, 1, __ATOMIC_RELAXED);
    cupti_unlock();

    int result = is_ours ? 0 : cupti.cuptiActivityFlushAll(flags);
    __atomic_fetch_sub(&flushes, 1, __ATOMIC_RELAXED);
    return result;
}

/* CUPTI may have gputap's clock at any moment of the call, so the time is read afresh. */
static int get_timestamp(uint64_t *time)
{
    int result = cupti.cuptiGetTimestamp(time);
    if (result == 0)
        *time = clock_of_program()();
    return result;
}

/* The program wants CUPTI gone, and attaching it again can crash a program that uses graphs. */
static int finalize(void)
{
    cupti_lock();
    cupti_leave();
    int result = cupti.cuptiFinalize();
    cupti_forget_subscription();
    __atomic_store_n(&program_clock, NULL, __ATOMIC_RELAXED);
    cupti_unlock();
    return result;
}

#define UNDER_LOCK(name, parameters, arguments)      \
    static int name parameters                       \
    {                                                \
        cupti_lock();                                \
        int result = cupti_program_##name arguments; \
        cupti_unlock();                              \
        return result;                               \
    }

UNDER_LOCK(subscribe, (void **handle, cupti_callback *callback, void *data),
           (handle, callback, data))
UNDER_LOCK(unsubscribe, (void *handle), (handle))
UNDER_LOCK(enable_callback, (uint32_t on, void *handle, int domain, uint32_t which),
           (on, handle, domain, which))
UNDER_LOCK(enable_domain, (uint32_t on, void *handle, int domain), (on, handle, domain))
UNDER_LOCK(enable_domains, (uint32_t on, void *handle), (on, handle))

const struct cupti_sharing cupti_for_program = {
    .cuptiSubscribe = subscribe,
    .cuptiUnsubscribe = unsubscribe,
    .cuptiEnableCallback = enable_callback,
    .cuptiEnableDomain = enable_domain,
    .cuptiEnableAllDomains = enable_domains,
    .cuptiActivityRegisterTimestampCallback = register_clock,
    .cuptiActivityRegisterCallbacks = register_buffers,
    .cuptiActivityEnable = enable,
    .cuptiActivityEnableAndDump = enable_and_dump,
    .cuptiActivityEnableContext = enable_in_context,
    .cuptiActivityDisable = disable,
    .cuptiActivityFlushAll = flush,
    .cuptiGetTimestamp = get_timestamp,
    .cuptiFinalize = finalize,
};
