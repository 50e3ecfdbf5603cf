/* `gputap demo`: runs a kernel from kernels/, shows it live, and reports on it. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/phrase.h"
#include "cli/common/command.h"
#include "event/words.h"
#include "report/report.h"
#include "workload.h"

static const int64_t FRAME_NS = 500 * NS_PER_MS;
enum { HANG_TIMEOUT_MS = 1000, DEADLOCK_ROUND = 3 };
static const double SPARE_SECONDS = 60;

struct demo {
    size_t workload;
    bool hangs;
    gt_backend backend;
    double seconds;
    const char *trace;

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
    const struct workload *workload = gputap_workloads.workloads[demo->workload];
    struct gt_tap_options options = {
        .size = sizeof options,
        .backend = backend,
        .lanes = workload->blocks,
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
    bool chosen = demo->backend != GT_BACKEND_DEFAULT;
    gt_status status = open_on(demo, demo->backend);
    if (status == GT_OK || chosen || !demo->tap || !demo->backend)
        return status;

    log_warning("%s", gt_last_error());
    gt_tap_free(demo->tap);
    return open_on(demo, GT_BACKEND_CPU);
}

static void announce_device(const struct demo *demo, const char *name)
{
    gt_snapshot *snapshot;
    const char *device = NULL;
    gt_snapshot_take(0, &snapshot);

    const struct gt_device_info *info;
    for (size_t i = 0; (info = gt_snapshot_device(snapshot, i)); i++)
        device = info->name;
    log_warning("running %s for %g s on %s%s", name, demo->seconds,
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

    bool goes_on = (double)(now_ns - demo->started_ns) < demo->seconds * NS_PER_S;
    if (demo->hangs && !goes_on) {
        gt_tap_close(demo->tap); /* so that the report has the kernel as it hung */
    } else if (!demo->hangs && now_ns >= demo->next_frame_ns) {
        show_frame(demo, now_ns);
        demo->next_frame_ns = now_ns + FRAME_NS;
    }
    return goes_on;
}

static int run_kernel(struct demo *demo)
{
    const struct workload *workload = demo->set->workloads[demo->workload];
    announce_device(demo, workload->name);

    gt_span launch = gt_launch_begin(
        &(struct gt_launch){.size = sizeof(struct gt_launch), .kernel = workload->name});
    struct workload_run run = {.tap = gt_tap_device(demo->tap),
                               .operation = gt_span_id(launch),
                               .deadlock_round = demo->hangs ? DEADLOCK_ROUND : 0,
                               .limit_seconds = demo->seconds + SPARE_SECONDS,
                               .watch = watch,
                               .context = demo};
    bool right = demo->set->run(workload, &run);
    if (!right && !demo->hangs)
        gt_span_fail(launch, run.error);
    gt_span_end(launch);

    erase_frame(demo);
    if (!right && !(demo->hangs && demo->started_ns)) {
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

static int parse(const struct command *command, int argc, char **argv, struct demo *demo)
{
    static const struct option options[] = {
        {"seconds", required_argument, NULL, 's'},
        {"backend", required_argument, NULL, 'b'},
        {"output", required_argument, NULL, 'o'},
        {0},
    };

    for (int letter; (letter = cli_next_option(command, argc, argv, "o:", options)) != -1;) {
        if (letter == 'o')
            demo->trace = optarg;
        if (letter == 's' && (!text_to_double(optarg, &demo->seconds) || demo->seconds <= 0))
            return cli_bad_usage(command, "--seconds is \"%s\": expected a number above 0", optarg);
        if (letter != 'b')
            continue;

        uint32_t backend = words_find(backend_words, BACKENDS, optarg);
        if (backend == BACKENDS)
            return cli_bad_usage(command, "--backend is \"%s\": expected auto, cpu, cuda or hip",
                                 optarg);
        demo->backend = backend;
    }

    if (argc - optind > 1)
        return cli_bad_usage(command, "only one kernel can be named");
    demo->hangs = optind < argc && !strcmp(argv[optind], "hang");
    while (optind < argc && !demo->hangs &&
           strcmp(argv[optind], gputap_workloads.workloads[demo->workload]->name) != 0)
        if (++demo->workload == WORKLOADS)
            return cli_bad_usage(command, "there is no kernel \"%s\"", argv[optind]);
    return EXIT_SUCCESS;
}

static int run(const struct command *command, int argc, char **argv)
{
    struct demo demo = {.seconds = 3};
    int result = parse(command, argc, argv, &demo);
    if (result != EXIT_SUCCESS)
        return result;

    struct gt_config config = {.size = sizeof config,
                               .trace = demo.trace,
                               .hang_timeout_ms = demo.hangs ? HANG_TIMEOUT_MS : 0};
    if (gt_init(&config) != GT_OK)
        return EXIT_UNUSABLE;

    result = open_tap(&demo) == GT_OK ? run_kernel(&demo) : cli_failed();
    gt_tap_free(demo.tap);
    gt_shutdown();
    return result;
}

const struct command demo_command = {
    .name = "demo",
    .arguments = "[--seconds N] [--backend NAME] [-o TRACE] [decode|allreduce|actors|hang]",
    .summary = "Runs a persistent kernel, shows it live, and ends with a report.",
    .details =
        "  decode          A megakernel running a transformer's decode steps (the default).\n"
        "  allreduce       A ring all-reduce over several channels.\n"
        "  actors          Actors that pass messages.\n"
        "  hang            decode, with a bug that deadlocks one lane. The timeout is 1 s.\n\n"
        "  --seconds N     How long to run; 3 by default.\n"
        "  --backend NAME  cpu, cuda or hip; by default a GPU if there is one.\n"
        "  -o TRACE        Also record to this .gtap file.\n",
    .run = run,
};
