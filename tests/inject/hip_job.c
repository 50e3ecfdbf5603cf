/* A HIP program for the stand-in runtime. Its argument names a scenario, and it fails if a call
 * returns what it would not untraced. */
#include <dlfcn.h>
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stand_in/hsa.h"
#include "support/program.h"

#define OK(call) EXPECT((call) == hipSuccess)

enum { BYTES = 1 << 20 };
static const int64_t MS = 1000000;
static const int64_t FOR_EVER = INT64_C(1) << 50;

__typeof__(hipLaunchKernel) hipLaunchKernel_spt; /* NOLINT(readability-redundant-declaration) */
GT_API int run(const char *scenario);

static hipError_t launch(const char *kernel, int64_t duration_ns, hipStream_t stream)
{
    return hipLaunchKernel(kernel, (dim3){2, 3, 4}, (dim3){64, 1, 1}, (void *[]){&duration_ns}, 512,
                           stream);
}

static hipStream_t make_stream(void)
{
    hipStream_t stream;
    OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    return stream;
}

static void allocate(void **device, void **pinned)
{
    OK(hipMalloc(device, BYTES));
    OK(hipHostMalloc(pinned, BYTES,
                     hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent));
}

/* The first kernel keeps the stream busy, so the others' times are exact. */
static void work(void)
{
    static char pageable[BYTES];
    void *device, *pinned;
    allocate(&device, &pinned);
    hipStream_t stream = make_stream();
    void *values[] = {&(int64_t){3 * MS}};

    OK(launch("large", 300 * MS, stream));
    OK(launch("_Z5scaleIfEvPT_", 2 * MS, stream));
    OK(hipModuleLaunchKernel((hipFunction_t) "module", 5, 6, 7, 8, 9, 10, 11, stream, values,
                             NULL));
    OK(hipMemcpyAsync(device, pinned, BYTES / 4, hipMemcpyDefault, stream));
    OK(hipMemsetAsync(device, 0, BYTES / 8, stream));
    OK(hipLaunchKernel_spt("own", (dim3){1, 1, 1}, (dim3){1, 1, 1}, values, 0, NULL));
    OK(hipMemcpy(pageable, device, BYTES / 2, hipMemcpyDeviceToHost));
    OK(hipDeviceSynchronize());
    OK(hipGetLastError());

    sleep_ms(400); /* the first device gets its events back */
    OK(hipSetDevice(1));
    OK(launch("second device", MS, NULL));
    OK(launch("other device's stream", MS, stream));
    OK(hipStreamSynchronize(stream));
    OK(hipDeviceSynchronize());

    int current;
    EXPECT(hipGetDevice(&current) == hipSuccess && current == 1);
}

static void errors(void)
{
    bool is_sticky = !getenv("STAND_IN_OLD_HIP");
    void *values[] = {&(int64_t){MS}};
    EXPECT(launch("bad stream", MS, (hipStream_t)values) == hipErrorInvalidHandle);
    EXPECT(hipGetLastError() == hipErrorInvalidHandle);

    EXPECT(hipLaunchKernel("_Z5emptyv", (dim3){0, 1, 1}, (dim3){32, 1, 1}, values, 0, NULL) ==
           hipErrorInvalidConfiguration);
    EXPECT(hipPeekAtLastError() == hipErrorInvalidConfiguration);
    OK(launch("behind an error", MS, NULL));
    EXPECT(hipGetLastError() == (is_sticky ? hipErrorInvalidConfiguration : hipSuccess));

    OK(launch("good", MS, NULL));
    OK(hipGetLastError());
    OK(hipDeviceSynchronize());
}

static void captures(void)
{
    hipStream_t stream = make_stream();
    hipGraph_t graph;
    OK(launch("before", 50 * MS, stream));
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    OK(launch("captured", 4 * MS, stream));
    OK(launch("beside", MS, NULL));
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphLaunch((hipGraphExec_t)graph, stream));
    OK(hipDeviceSynchronize());
}

static void persists(void)
{
    OK(launch("_Z10persistentv", FOR_EVER, make_stream()));
    OK(launch("beside", MS, NULL));
    OK(hipStreamSynchronize(NULL));

    gt_snapshot *snapshot;
    EXPECT(gt_init(NULL) == GT_OK && gt_snapshot_take(GT_SNAPSHOT_ALL, &snapshot) == GT_OK);
    gt_snapshot_write_json(snapshot, stdout);
}

static void launch_late(void)
{
    OK(launch("at exit", MS, NULL));
}

static void ends(void)
{
    atexit(launch_late);
    OK(launch("before reset", MS, NULL));
    OK(hipDeviceSynchronize());
    OK(launch("cut short", FOR_EVER, NULL));
    OK(hipDeviceReset());
    OK(launch("after reset", MS, NULL));

    pid_t child = fork();
    if (!child)
        exit(launch("in child", MS, NULL));

    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    OK(hipDeviceSynchronize());
}

static void *copy_back(void *device)
{
    static char pageable[BYTES];
    OK(hipMemcpy(pageable, device, BYTES, hipMemcpyDeviceToHost));
    return NULL;
}

/* The copy's call returns only once the first kernel has ended, so the next launch is inside it. */
static void interleaves(void)
{
    void *device, *pinned;
    allocate(&device, &pinned);
    OK(launch("ahead", 1000 * MS, NULL));

    pthread_t copier;
    EXPECT(pthread_create(&copier, NULL, copy_back, device) == 0);
    sleep_ms(400);
    OK(launch("inside", 50 * MS, NULL));
    OK(launch("other stream", MS, make_stream()));
    pthread_join(copier, NULL);

    OK(launch("after", MS, NULL));
    OK(hipDeviceSynchronize());
}

static void floods(void)
{
    OK(launch("blocker", FOR_EVER, NULL));
    for (int i = 0; i < 17000; i++)
        OK(launch("queued", 1000, NULL));
}

/* The transfer's own span ends long before its copy does. */
static void transfers(void)
{
    struct gt_config config = {.size = sizeof config, .sources = "hip"};
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_HIP,
                                     .site_names = (const char *const[]){"await"},
                                     .site_classes = (const gt_site_class[]){GT_SITE_WAIT},
                                     .site_count = 1};
    gt_tap *tap;
    EXPECT(gt_init(&config) == GT_OK && gt_tap_open(&options, &tap) == GT_OK);
    options.backend = GT_BACKEND_CPU;
    EXPECT(gt_tap_open(&options, &tap) == GT_OK);

    void *device, *pinned;
    allocate(&device, &pinned);
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    OK(launch("ahead", 300 * MS, NULL));

    gt_span transfer = gt_transfer_begin("weights", GT_HOST_TO_DEVICE, BYTES);
    OK(hipMemcpyAsync(device, pinned, BYTES, hipMemcpyHostToDevice, NULL));
    GT_TAG(lane, gt_span_id(transfer), 0);
    GT_BEGIN(lane, 0);
    gt_span_end(transfer);
    OK(hipStreamSynchronize(NULL));
    GT_END(lane, 0);
    GT_CLOSE(lane);

    gt_shutdown();
    OK(launch("after shutdown", MS, NULL));
}

#define FIND(type, library, name) (__extension__(type *) dlsym(library, name))

/* The first launch is found as Triton finds it. */
static void looks_up(void)
{
    typedef hipError_t address_getter(const char *, void **, int, uint64_t, int *);
    void *hip = dlopen("libamdhip64.so", RTLD_LAZY | RTLD_LOCAL);
    address_getter *get_address = FIND(address_getter, hip, "hipGetProcAddress");
    EXPECT(get_address && !dlerror());
    EXPECT(!dlsym(hip, "hipDrvLaunchKernelEx") && dlerror());

    __typeof__(hipModuleLaunchKernel) *launch_module;
    int status;
    void *values[] = {&(int64_t){3 * MS}};
    OK(get_address("hipModuleLaunchKernel", (void **)&launch_module, 70100000, 0, &status));
    OK(launch_module((hipFunction_t) "by address", 5, 6, 7, 8, 9, 10, 0, NULL, values, NULL));
    OK(FIND(__typeof__(hipLaunchKernel), hip, "hipLaunchKernel")("by dlsym", (dim3){1, 1, 1},
                                                                 (dim3){1, 1, 1}, values, 0, NULL));
    OK(hipLaunchByPtr("by pointer"));

    EXPECT(get_address("hipDrvLaunchKernelEx", (void **)&launch_module, 70100000, 0, &status) ==
           hipErrorInvalidValue);
    EXPECT(!launch_module && status == 1);
    OK(hipDeviceSynchronize());
}

/* A graph of two kernels and a copy, and a kernel that does not pass through HIP. */
static void replays(void)
{
    void *device, *pinned;
    allocate(&device, &pinned);
    hipStream_t stream = make_stream();
    hipGraph_t graph;
    OK(launch("alone", MS, stream));
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    OK(launch("first node", 2 * MS, stream));
    OK(hipMemcpyAsync(device, pinned, BYTES / 16, hipMemcpyHostToDevice, stream));
    OK(launch("last node", getenv("TEST_HANGS") ? FOR_EVER : 3 * MS, stream));
    OK(hipStreamEndCapture(stream, &graph));
    OK(hipGraphLaunch((hipGraphExec_t)graph, stream));

    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    void *hsa = dlopen(getenv("STAND_IN_HSA"), RTLD_NOW);
    FIND(hsa_submitter, hsa, "stand_in_hsa_submit")(&(struct hsa_work){
        .kernel = "past HIP", .start_ns = now.tv_sec * 1000 * MS + now.tv_nsec, .duration_ns = MS});
    sleep_ms(20);
    printf("%d\n", getenv("ROCPROFILER_REGISTER_FORCE_LOAD") || getenv("ROCP_TOOL_LIBRARIES"));
}

static void *configure_own_tool(void)
{
    puts("own tool");
    return NULL;
}

/* As PyTorch does, it has the SDK loaded from the start, and then registers its own tool. */
static void profiles(void)
{
    typedef int forcer(void *(*configure)(void));
    void *sdk = dlopen(getenv("TEST_SDK"), RTLD_NOW);
    if (getenv("TEST_REGISTERS_LATE"))
        OK(hipDeviceSynchronize());

    EXPECT(FIND(forcer, sdk, "rocprofiler_force_configure")(configure_own_tool) == 0);
    EXPECT(!getenv("ROCP_TOOL_LIBRARIES"));
    replays();
}

int run(const char *scenario)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"work", work},           {"errors", errors},          {"captures", captures},
                     {"ends", ends},           {"floods", floods},          {"persists", persists},
                     {"transfers", transfers}, {"looks_up", looks_up},      {"replays", replays},
                     {"profiles", profiles},   {"interleaves", interleaves}};

    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(scenario, scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}

int main(int argc, char **argv)
{
    return argc == 2 ? run(argv[1]) : 1;
}
