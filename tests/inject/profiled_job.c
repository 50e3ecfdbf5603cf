/* A CUDA program with a profiler of its own, which makes the calls of PyTorch's Kineto in the same
 * order. Its arguments are the steps to take. It prints what its profiler sees, which must be the
 * same whether or not it is traced. */
#include <cupti.h>
#include <dlfcn.h>
#include <gputap/gputap.h>
#include <string.h>

#include "inject/profiled_kernels.h"
#include "support/program.h"

/* With the step "lookup", it finds each function as JAX and Python's ctypes do. */
static void *library;
#define CUPTI(function, ...)                                                          \
    EXPECT((library ? __extension__(__typeof__(function) *) dlsym(library, #function) \
                    : function)(__VA_ARGS__) == CUPTI_SUCCESS)

enum { BUFFER_BYTES = 1 << 16 };

static _Alignas(8) uint8_t buffer[BUFFER_BYTES];
static bool is_lent;
static uint64_t started_at;
static CUpti_SubscriberHandle subscriber;
static bool tears_down;

static uint64_t real_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Like Kineto's count of the CPU's ticks, this is neither CUPTI's clock nor gputap's. */
static uint64_t ticks(void)
{
    return 3 * real_ns();
}

static uint64_t (*clock_in_use)(void) = real_ns;

static void lend_buffer(uint8_t **lent, size_t *size, size_t *max_records)
{
    EXPECT(!is_lent);
    is_lent = true;
    *lent = buffer;
    *size = sizeof buffer;
    *max_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *taken, size_t size,
                        size_t used)
{
    (void)context, (void)stream, (void)size;
    if (taken != buffer) {
        puts("a buffer that is not ours");
        return;
    }

    printf("buffer:");
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(taken, used, &record) == 0;) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        bool is_in_time = kernel->start >= started_at && kernel->end <= clock_in_use();
        printf(" %s", record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? "(another kind)"
                      : is_in_time                                          ? kernel->name
                                                                            : "(another clock)");
    }
    puts("");
    is_lent = false;
}

static void take_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void *about)
{
    (void)id;
    const CUpti_CallbackData *call = about;
    EXPECT(data == &subscriber);
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API || call->callbackSite != CUPTI_API_EXIT) {
        EXPECT(domain == CUPTI_CB_DOMAIN_RUNTIME_API);
        return;
    }

    printf("callback: %s\n", call->functionName);
    if (tears_down) {
        CUPTI(cuptiUnsubscribe, subscriber);
        CUPTI(cuptiFinalize, );
    }
}

static void look_up(void)
{
    Dl_info about;
    EXPECT(dladdr(dlsym(RTLD_DEFAULT, "cuptiGetVersion"), &about));
    library = dlopen(getenv("TEST_COPY") ? getenv("TEST_COPY") : about.dli_fname, RTLD_NOW);
}

static void subscribe(void)
{
    CUPTI(cuptiSubscribe, &subscriber, take_callback, &subscriber);
    CUPTI(cuptiEnableCallback, true, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
          CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000);
}

static void mute(void)
{
    CUPTI(cuptiEnableDomain, false, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

static void unsubscribe(void)
{
    CUPTI(cuptiUnsubscribe, subscriber);
}

static void subscribe_v2(void)
{
#if CUPTI_API_VERSION >= 130000
    CUPTI(cuptiSubscribe_v2, &subscriber, take_callback, NULL, NULL);
#endif
}

static void tear_down(void)
{
    tears_down = true;
    CUPTI(cuptiEnableDomain, true, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

static void register_clock(void)
{
    clock_in_use = ticks;
    CUPTI(cuptiActivityRegisterTimestampCallback, ticks);
}

static void register_buffers(void)
{
    CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
}

static void enable(void)
{
    uint64_t before = clock_in_use();
    uint64_t now;
    CUPTI(cuptiGetTimestamp, &now);
    EXPECT(now >= before && now <= clock_in_use());
    started_at = started_at ? started_at : now;
    CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void disable(void)
{
    CUPTI(cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void flush(void)
{
    CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* This is long enough for gputap to take back what the profiler has let go. */
static void pause_job(void)
{
    sleep_ms(60);
    gt_flush();
    gt_flush();
}

static void run_many(void)
{
    for (int i = 0; i < 3000; i++)
        run_during();
}

static void print_open_spans(void)
{
    gt_snapshot *snapshot;
    EXPECT(gt_snapshot_take(0, &snapshot) == GT_OK);
    const struct gt_statistics *ended = gt_snapshot_find(snapshot, "during");
    printf("%d ended; open:", ended ? (int)ended->count : 0);

    const struct gt_instance *open;
    for (size_t i = 0; (open = gt_snapshot_open(snapshot, i)); i++)
        printf(" %s", open->name);
    puts("");
    gt_snapshot_free(snapshot);
}

/* It has a library with CUPTI linked into it make its first call. */
static void use_static_cupti(void)
{
    void *address = dlsym(dlopen(getenv("TEST_STATIC"), RTLD_NOW), "profile");
    void (*profile)(void);
    EXPECT(address);
    memcpy((void *)&profile, (const void *)&address, sizeof profile);
    profile();
}

static void init(void)
{
    EXPECT(gt_init(NULL) == GT_OK);
}

static void turn_off(void)
{
    gt_disable();
}

static void turn_on(void)
{
    gt_enable();
}

int main(int argc, char **argv)
{
    static const struct step {
        const char *name;
        void (*take)(void);
    } steps[] = {{"cuda", start_cuda},
                 {"before", run_before},
                 {"during", run_during},
                 {"after", run_after},
                 {"sync", wait_for_device},
                 {"persist", start_persistent_kernel},
                 {"follow", follow_persistent_kernel},
                 {"many", run_many},
                 {"open", print_open_spans},
                 {"lookup", look_up},
                 {"subscribe", subscribe},
                 {"mute", mute},
                 {"unsubscribe", unsubscribe},
                 {"v2", subscribe_v2},
                 {"teardown", tear_down},
                 {"static", use_static_cupti},
                 {"clock", register_clock},
                 {"buffers", register_buffers},
                 {"enable", enable},
                 {"disable", disable},
                 {"flush", flush},
                 {"pause", pause_job},
                 {"init", init},
                 {"off", turn_off},
                 {"on", turn_on}};

    for (int i = 1; i < argc; i++) {
        const struct step *step = steps;
        while (strcmp(step->name, argv[i]) != 0)
            EXPECT(++step < steps + sizeof steps / sizeof *steps);
        step->take();
    }
    return 0;
}
