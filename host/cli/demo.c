/* `gputap demo`: runs a kernel from kernels/, shows it live, and reports on it. */
#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/phrase.h"
#include "cli/common/command.h"
#include "cli/demo/options.h"
#include "event/words.h"
#include "report/report.h"
#include "workload.h"

static const int64_t FRAME_NS = 500 * NS_PER_MS;
enum { HANG_TIMEOUT_MS = 1000, DEADLOCK_ROUND = 3 };
static const double SPARE_SECONDS = 60;

struct demo {
    struct demo_options options;
    gt_backend backend; /* the one in use */
    const struct workload_set *set;
    gt_tap *tap;
    int64_t started_ns;
    int64_t next_frame_ns;
    size_t lines_shown;
};

/* Loads the kernels for the back end. Their GPU builds are modules in lib/gputap. */
static gt_status load_kernels(struct demo *demo, gt_backend backend)
{
    demo->set = &gputap_workloads;
    if (backend == GT_BACKEND_CPU)
        return GT_OK;

    char path[PATH_MAX];
    cli_module_path(phrase_of("demo-%s.so", backend_words[backend]).text, path, sizeof path);
    if (access(path, F_OK) != 0)
        return FAIL(
            GT_ERROR_UNAVAILABLE,
            "this gputap was built without the %s compiler, so it has no kernels for that GPU",
            backend_words[backend]);

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    demo->set = module ? dlsym(module, "gputap_workloads") : NULL;
    return demo->set ? GT_OK : FAIL(GT_ERROR_UNAVAILABLE, "%s", dlerror());
}

static gt_status open_on(struct demo *demo, gt_backend backend)
{
    const struct workload *workload = gputap_workloads.workloads[demo->options.workload];
    struct gt_tap_options options = {
        .size = sizeof options,
        .backend = backend,
        .lanes = workload_lanes(workload),
        .site_names = workload->site_names,
        .site_classes = workload->site_classes,
        .site_count = workload->site_count,
        .role_names = workload->role_names,
        .role_count = workload->role_count,
    };

    gt_status status = gt_tap_open(&options, &demo->tap);
    if (status != GT_OK)
        return status;

    demo->backend = (gt_backend)gt_tap_device(demo->tap).backend;
    if (!demo->backend)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "GPUTAP_ENABLE is off, so there would be nothing to show");
    return load_kernels(demo, demo->backend);
}

/* Falls back to the CPU if no back end was chosen and the GPU's kernels cannot be loaded. */
static gt_status open_tap(struct demo *demo)
{
    bool chosen = demo->options.backend != GT_BACKEND_DEFAULT;
    gt_status status = open_on(demo, demo->options.backend);
    if (status == GT_OK || chosen || !demo->tap || !demo->backend)
        return status;

    log_warning("%s", gt_last_error());
    gt_tap_free(demo->tap);
    return open_on(demo, GT_BACKEND_CPU);
}

static void announce_device(const struct demo *demo, const struct workload *workload)
{
    gt_snapshot *snapshot;
    const char *device = NULL;
    gt_snapshot_take(0, &snapshot);

    const struct gt_device_info *info;
    for (size_t i = 0; (info = gt_snapshot_device(snapshot, i)); i++)
        device = info->name;

    uint64_t rounds = demo->options.run.max_rounds;
    struct phrase length =
        rounds ? phrase_of("%s %s", text_of_count(rounds).text, workload->round_name)
               : phrase_of("%g s", demo->options.seconds);
    log_warning("running %s for %s on %s%s", workload->name, length.text,
                device ? device : backend_words[demo->backend],
                demo->backend == GT_BACKEND_CPU ? ", not on a GPU" : "");
    gt_snapshot_free(snapshot);
}

/* On a terminal each frame replaces the last; with wrapping off, a line is one row. */
static void erase_frame(struct demo *demo)
{
    if (demo->lines_shown && isatty(STDERR_FILENO))
        fprintf(stderr, "\033[%zuA\033[J", demo->lines_shown);
    demo->lines_shown = 0;
}

static void show_frame(struct demo *demo, int64_t now_ns)
{
    gt_snapshot *snapshot;
    if (gt_snapshot_take(0, &snapshot) != GT_OK)
        return;

    struct phrase title =
        phrase_of("Live, %.1f s in", (double)(now_ns - demo->started_ns) / NS_PER_S);

    bool terminal = isatty(STDERR_FILENO);
    erase_frame(demo);
    fputs(terminal ? "\033[?7l" : "", stderr);
    demo->lines_shown = report_write_stages(snapshot, title.text, stderr);
    fputs(terminal ? "\033[?7h" : "", stderr);
    fflush(stderr);
    gt_snapshot_free(snapshot);
}

/* The workload calls this while its kernel runs. Returns false when it is time to stop. */
static bool watch(void *context)
{
    struct demo *demo = context;
    int64_t now_ns = clock_now_ns();
    if (!demo->started_ns) {
        demo->started_ns = now_ns;
        demo->next_frame_ns = now_ns + FRAME_NS;
    }

    bool goes_on = (double)(now_ns - demo->started_ns) < demo->options.seconds * NS_PER_S;
    if (demo->options.hangs && !goes_on) {
        gt_tap_close(demo->tap); /* so that the report has the kernel as it hung */
    } else if (!demo->options.hangs && now_ns >= demo->next_frame_ns) {
        show_frame(demo, now_ns);
        demo->next_frame_ns = now_ns + FRAME_NS;
    }
    return goes_on;
}

static int run_kernel(struct demo *demo)
{
    const struct workload *workload = demo->set->workloads[demo->options.workload];
    announce_device(demo, workload);

    gt_span launch = gt_launch_begin(
        &(struct gt_launch){.size = sizeof(struct gt_launch), .kernel = workload->name});
    struct workload_run run = demo->options.run;
    run.tap = gt_tap_device(demo->tap);
    run.operation = gt_span_id(launch);
    run.deadlock_round = demo->options.hangs ? DEADLOCK_ROUND : 0;
    run.limit_seconds = demo->options.seconds + SPARE_SECONDS;
    run.watch = watch;
    run.context = demo;

    bool right = demo->set->run(workload, &run);
    if (!right && !demo->options.hangs)
        gt_span_fail(launch, run.error);
    gt_span_end(launch);

    erase_frame(demo);
    if (!right && !(demo->options.hangs && demo->started_ns)) {
        log_warning("%s", run.error);
        return EXIT_FAILURE;
    }
    fputc('\n', stderr);
    if (right)
        log_warning("%s %s done, and the result checked", text_of_count(run.rounds).text,
                    workload->round_name);
    else
        log_warning("the kernel was aborted");
    fputc('\n', stderr);

    gt_snapshot *snapshot;
    gt_status status = gt_snapshot_take(GT_SNAPSHOT_ALL, &snapshot);
    if (status == GT_OK)
        status = gt_snapshot_write_text(snapshot, stdout);
    gt_snapshot_free(snapshot);
    return status == GT_OK ? EXIT_SUCCESS : cli_failed();
}

/* On the CPU, the kernel may fill every core. The polling thread would then interrupt one lane
 * thousands of times a second, and make its stages look slower than the others. So gputap's threads
 * inherit the batch policy, under which they wait for a lane to yield or to use up its time. */
static gt_status init_in_background(const struct gt_config *config)
{
    const struct sched_param priority = {0};
    bool changed =
        sched_getscheduler(0) == SCHED_OTHER && sched_setscheduler(0, SCHED_BATCH, &priority) == 0;
    gt_status status = gt_init(config);
    if (changed)
        sched_setscheduler(0, SCHED_OTHER, &priority);
    return status;
}

static int run(const struct command *command, int argc, char **argv)
{
    struct demo demo = {0};
    int result = demo_options_parse(command, argc, argv, &demo.options);
    if (result != EXIT_SUCCESS)
        return result;

    struct gt_config config = {.size = sizeof config,
                               .trace = demo.options.trace,
                               .hang_timeout_ms = demo.options.hangs ? HANG_TIMEOUT_MS : 0};
    if (init_in_background(&config) != GT_OK)
        return EXIT_UNUSABLE;

    result = open_tap(&demo) == GT_OK ? run_kernel(&demo) : cli_failed();
    gt_tap_free(demo.tap);
    gt_shutdown();
    return result;
}

const struct command demo_command = {
    .name = "demo",
    .arguments = "[OPTION]... [decode|pipeline|allreduce|actors|hang]",
    .summary = "Runs a persistent kernel, shows it live, and ends with a report.",
    .details =
        "  decode          A megakernel running a transformer's decode steps (the default).\n"
        "  pipeline        A loader warp that feeds tiles to consumer warps through a queue.\n"
        "  allreduce       A ring all-reduce over several channels.\n"
        "  actors          Actors that pass messages.\n"
        "  hang            decode, with a bug that deadlocks one lane. The timeout is 1 s.\n\n"
        "  --seconds N     How long to run; 3 by default.\n"
        "  --rounds N      Run for this much work instead, such as N tokens or N tiles.\n"
        "  --limit NAME    What holds pipeline back: load, mma or queue; load by default.\n"
        "  --repeat LIST   Have stages do their work several times, such as load=2,mma=3.\n"
        "  --depth N       The slots in each of the kernel's queues, from 1 to 16.\n"
        "  --backend NAME  cpu, cuda or hip; by default a GPU if there is one.\n"
        "  -o TRACE        Also record to this .gtap file.\n",
    .run = run,
};
