/* Choosing benchmarks from the command line, running them, and publishing their results. */
#include "program.h"

#include <stdarg.h>
#include <string.h>

#include "bench.h"
#include "results.h"

static const struct scale FULL = {.repeats = 7, .rounds = 61, .divisor = 1};
static const struct scale SMOKE = {.repeats = 1, .rounds = 1, .divisor = 256};

struct request {
    struct results_output output;
    const char *trace_path;
    uint32_t chosen; /* a bit for each benchmark */
};

static bool failed;

void program_fail(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    log_warning("%s", text);
    failed = true;
}

static bool parse(int argc, char **argv, const struct benchmark *benchmarks, size_t count,
                  struct request *request)
{
    for (int i = 1; i < argc; i++) {
        size_t named = 0;
        while (named < count && strcmp(argv[i], benchmarks[named].name) != 0)
            named++;

        if (named < count)
            request->chosen |= 1U << named;
        else if (strcmp(argv[i], "--smoke") == 0)
            request->output.smoke = true;
        else if (strcmp(argv[i], "--json") == 0 && i + 1 < argc)
            request->output.json_path = argv[++i];
        else if (strcmp(argv[i], "--trace") == 0 && i + 1 < argc)
            request->trace_path = argv[++i];
        else
            return false;
    }
    if (!request->chosen)
        request->chosen = UINT32_MAX;
    return true;
}

static int usage(const char *program, const struct benchmark *benchmarks, size_t count)
{
    fprintf(stderr, "usage: %s [--smoke] [--json FILE] [--trace FILE]", program);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, " [%s]", benchmarks[i].name);
    fputc('\n', stderr);
    return EXIT_USAGE;
}

/* Returns a snapshot that describes the GPU, or NULL if there is none. */
static gt_snapshot *find_gpu(void)
{
    struct gt_tap_options options = {.size = sizeof options, .backend = loop_backend(), .lanes = 1};
    gt_tap *tap;
    gt_snapshot *snapshot = NULL;
    gt_status status = gt_tap_open(&options, &tap);
    if (status == GT_ERROR_UNAVAILABLE)
        log_warning("skipped: %s", gt_last_error());
    else
        require(status == GT_OK && gt_snapshot_take(0, &snapshot) == GT_OK, gt_last_error());
    gt_tap_free(tap);
    return snapshot;
}

/* A trace of every timed round would be large, and recording it is no default. */
static void record(const struct request *request, const struct benchmark *benchmarks, size_t count,
                   struct scale scale)
{
    struct gt_config config = {.size = sizeof config, .trace = request->trace_path};
    require(gt_init(&config) == GT_OK, gt_last_error());

    scale.repeats = 1;
    scale.rounds = 0;
    for (size_t i = 0; i < count; i++)
        if (request->chosen >> i & 1)
            benchmarks[i].run(scale);
    require(gt_shutdown() == GT_OK, gt_last_error());
}

int program_run(int argc, char **argv, const struct benchmark *benchmarks, size_t count)
{
    struct request request = {0};
    if (!parse(argc, argv, benchmarks, count, &request))
        return usage(argv[0], benchmarks, count);

    require(gt_init(NULL) == GT_OK, gt_last_error());
    gt_snapshot *snapshot = find_gpu();
    if (!snapshot)
        return EXIT_SKIPPED;

    struct results_output *output = &request.output;
    output->device = gt_snapshot_device(snapshot, 0)->name;
    output->backend = gt_snapshot_device(snapshot, 0)->backend;
    printf("gputap %s on %s, through %s\n", gt_version(), output->device, output->backend);
    if (output->smoke)
        puts("A smoke test: the loads are too small for the figures to mean anything.");

    struct scale scale = output->smoke ? SMOKE : FULL;
    for (size_t i = 0; i < count; i++) {
        if (request.chosen >> i & 1) {
            benchmarks[i].run(scale);
            results_publish(output);
        }
    }
    gt_snapshot_free(snapshot);
    require(gt_shutdown() == GT_OK, gt_last_error());

    if (request.trace_path)
        record(&request, benchmarks, count, scale);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
