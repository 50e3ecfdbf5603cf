/* Reads and checks the command line of `gputap demo`. */
#include "cli/demo/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/phrase.h"
#include "base/text.h"
#include "event/words.h"

enum { DEFAULT_SECONDS = 3, MAX_PASSES = 100 };

/* The positions of --limit. Each is a setting of the pipeline's passes and depth. */
static const struct {
    const char *name;
    const char *repeat;
    uint32_t depth;
} limits[] = {{"load", NULL, 0}, {"mma", "mma=3", 0}, {"queue", NULL, 1}};

/* The values whose meaning depends on the kernel, which may be named after them. */
struct knobs {
    char *repeat;
    const char *limit;
};

static bool is_count(const char *text, uint64_t most, uint64_t *count)
{
    return text_to_whole(text, count) && *count >= 1 && *count <= most;
}

static struct phrase stages_of(const struct workload *workload)
{
    struct phrase list = {""};
    for (uint32_t site = 0; site < workload->site_count; site++)
        if (workload->stages >> site & 1)
            list =
                phrase_of("%s%s%s", list.text, *list.text ? ", " : "", workload->site_names[site]);
    return list;
}

/* Multiplies the passes of the stage that an item such as "load=2" names. */
static gt_status repeat_stage(const struct workload *workload, const char *item,
                              struct workload_run *run)
{
    const char *equals = strchr(item, '=');
    uint64_t times;
    if (!equals || !is_count(equals + 1, MAX_PASSES, &times))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "--repeat has \"%s\": expected STAGE=N, with N from 1 to %d", item, MAX_PASSES);

    struct phrase name = phrase_of("%.*s", (int)(equals - item), item);
    uint32_t site = words_find(workload->site_names, workload->site_count, name.text);
    if (!(workload->stages >> site & 1))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "--repeat has \"%s\": the stages that %s can repeat are %s", item,
                    workload->name, stages_of(workload).text);

    uint32_t passes = (run->extra_passes[site] + 1) * (uint32_t)times;
    if (passes > MAX_PASSES)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "--repeat gives %s more than %d passes", name.text,
                    MAX_PASSES);
    run->extra_passes[site] = passes - 1;
    return GT_OK;
}

static gt_status set_limit(const struct workload *workload, const char *name,
                           struct workload_run *run)
{
    if (workload != &pipeline_workload)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "--limit is only for the kernel pipeline");

    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (strcmp(name, limits[i].name) == 0) {
            run->depth = run->depth ? run->depth : limits[i].depth;
            return limits[i].repeat ? repeat_stage(workload, limits[i].repeat, run) : GT_OK;
        }
    }
    return FAIL(GT_ERROR_INVALID_ARGUMENT, "--limit is \"%s\": expected load, mma or queue", name);
}

static gt_status set_knobs(struct knobs knobs, struct demo_options *options)
{
    const struct workload *workload = gputap_workloads.workloads[options->workload];
    struct workload_run *run = &options->run;
    if (run->depth && !workload->depth)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "--depth is not for %s, which has no slots to add",
                    workload->name);
    if (run->max_rounds && options->hangs)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "--rounds is not for hang, which never finishes");
    if (run->max_rounds && options->seconds > 0)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "give --rounds or --seconds, and not both");

    if (options->seconds == 0)
        options->seconds = run->max_rounds ? (double)INFINITY : DEFAULT_SECONDS;

    gt_status status = knobs.limit ? set_limit(workload, knobs.limit, run) : GT_OK;
    while (status == GT_OK && knobs.repeat)
        status = repeat_stage(workload, strsep(&knobs.repeat, ","), run);
    return status;
}

static gt_status take_option(int letter, struct demo_options *options, struct knobs *knobs)
{
    uint64_t depth;
    switch (letter) {
    case 's':
        if (!text_to_double(optarg, &options->seconds) || options->seconds <= 0)
            return FAIL(GT_ERROR_INVALID_ARGUMENT, "--seconds is \"%s\": expected a number above 0",
                        optarg);
        break;
    case 'n':
        if (!is_count(optarg, UINT64_MAX, &options->run.max_rounds))
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "--rounds is \"%s\": expected a whole number above 0", optarg);
        break;
    case 'd':
        if (!is_count(optarg, MAX_DEPTH, &depth))
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "--depth is \"%s\": expected a whole number from 1 to %d", optarg,
                        MAX_DEPTH);
        options->run.depth = (uint32_t)depth;
        break;
    case 'b':
        options->backend = words_find(backend_words, BACKENDS, optarg);
        if ((uint32_t)options->backend == BACKENDS)
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "--backend is \"%s\": expected auto, cpu, cuda or hip", optarg);
        break;
    case 'r':
        if (knobs->repeat)
            return FAIL(GT_ERROR_INVALID_ARGUMENT,
                        "--repeat is given twice: join the lists with a comma");
        knobs->repeat = optarg;
        break;
    case 'l':
        knobs->limit = optarg;
        break;
    default:
        options->trace = optarg;
    }
    return GT_OK;
}

static gt_status take_kernel(int count, char **names, struct demo_options *options)
{
    if (count > 1)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "only one kernel can be named");

    options->hangs = count && !strcmp(names[0], "hang");
    while (count && !options->hangs &&
           strcmp(names[0], gputap_workloads.workloads[options->workload]->name) != 0)
        if (++options->workload == WORKLOADS)
            return FAIL(GT_ERROR_INVALID_ARGUMENT, "there is no kernel \"%s\"", names[0]);
    return GT_OK;
}

int demo_options_parse(const struct command *command, int argc, char **argv,
                       struct demo_options *options)
{
    static const struct option known[] = {
        {"seconds", required_argument, NULL, 's'}, {"rounds", required_argument, NULL, 'n'},
        {"limit", required_argument, NULL, 'l'},   {"repeat", required_argument, NULL, 'r'},
        {"depth", required_argument, NULL, 'd'},   {"backend", required_argument, NULL, 'b'},
        {"output", required_argument, NULL, 'o'},  {0},
    };

    struct knobs knobs = {0};
    gt_status status = GT_OK;
    for (int letter;
         status == GT_OK && (letter = cli_next_option(command, argc, argv, "o:", known)) != -1;)
        status = take_option(letter, options, &knobs);

    if (status == GT_OK)
        status = take_kernel(argc - optind, argv + optind, options);
    if (status == GT_OK)
        status = set_knobs(knobs, options);
    return status == GT_OK ? EXIT_SUCCESS : cli_bad_usage(command, "%s", gt_last_error());
}
