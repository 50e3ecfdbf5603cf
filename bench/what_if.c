/* Marks the verdicts and what-if estimates on generated workloads, whose truth reruns give.
 *
 *   bench_what_if [--accumulated] FIRST COUNT                    marks COUNT seeds from FIRST on
 *   bench_what_if [--accumulated] --show SEED FILE.gtap [SCALE]  explains one, and keeps its trace
 *   bench_what_if --case NUMBER FILE.gtap                        the same for known case 1 to 5
 *
 * struct score explains the columns "verdicts", "strict", "copies" and "estimates". */
#include <inttypes.h>
#include <stdlib.h>

#include "support/pipelines/generate.h"
#include "support/pipelines/score.h"

struct tally {
    unsigned workloads;
    unsigned verdicts;
    unsigned misleading; /* wrong verdicts that advise a change */
    unsigned strict;
    unsigned copies;
    unsigned estimates;
    unsigned queue_best; /* workloads in which a deeper queue gains the most */
    double error;
};

static void add_score(struct tally *tally, const struct score *score)
{
    tally->workloads++;
    tally->verdicts += score->verdict_right;
    tally->misleading += score->has_advice && !score->verdict_right;
    tally->strict += score->strict_right;
    tally->copies += score->copies_right;
    tally->estimates += score->estimates_right;
    tally->queue_best += score->best.change == GT_CHANGE_DEPTH;
    tally->error += score->worst_error;
}

static void print_tally(const char *name, const struct tally *tally)
{
    if (!tally->workloads)
        return;
    double percent = 100.0 / tally->workloads;
    printf("%-10s %9u %9.1f%% %12.1f%% %9.1f%% %9.1f%% %9.1f%% %16.1f%% %13.1f%%\n", name,
           tally->workloads, tally->verdicts * percent, tally->misleading * percent,
           tally->strict * percent, tally->copies * percent, tally->estimates * percent,
           tally->error * percent, tally->queue_best * percent);
}

static void print_miss(const struct workload *workload, const struct score *score)
{
    bool both = !score->copies_right && !score->estimates_right;
    printf("%" PRIu64 " %s%s%s%s: %s%s%s\n", workload->seed, family_names[workload->family],
           workload->has_roles ? "" : ", no roles", workload->has_messages ? ", messages" : "",
           workload->nested ? ", nested" : "", score->verdict_miss, both ? " | " : "",
           score->estimate_miss);
}

static int mark_seeds(uint64_t first, uint64_t count, struct generate_options options)
{
    struct tally all = {0};
    struct tally families[FAMILIES] = {0};
    for (uint64_t i = 0; i < count; i++) {
        struct workload workload = generate_workload(first + i, options);
        struct score score = score_workload(&workload, NULL, NULL);
        add_score(&all, &score);
        add_score(&families[workload.family], &score);
        if (!score.copies_right || !score.estimates_right)
            print_miss(&workload, &score);
        workload_free(&workload);
    }

    printf("\n%-10s %9s %10s %13s %10s %10s %10s %17s %14s\n", "family", "workloads", "verdicts",
           "wrong advice", "strict", "copies", "estimates", "mean worst error", "queue is best");
    for (int family = 0; family < FAMILIES; family++)
        print_tally(family_names[family], &families[family]);
    print_tally("all", &all);
    return EXIT_SUCCESS;
}

static int show(struct workload workload, const char *path)
{
    printf("%s\n%s", family_names[workload.family], workload.description);
    struct score score = score_workload(&workload, path, stdout);
    printf("%" PRIu64 " spans\nverdict: %s\nestimates: %s\n", score.spans,
           score.copies_right ? "right" : score.verdict_miss,
           score.estimates_right ? "right" : score.estimate_miss);
    workload_free(&workload);
    return score.spans ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int usage(void)
{
    fputs("usage: bench_what_if [--accumulated] FIRST COUNT\n"
          "       bench_what_if [--accumulated] --show SEED FILE.gtap [SCALE]\n"
          "       bench_what_if --case NUMBER FILE.gtap\n"
          "SCALE is above 0 and at most 10000, and NUMBER is 1 to 5.\n",
          stderr);
    return 2;
}

static bool parse(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end;
}

int main(int argc, char **argv)
{
    struct generate_options options = {.scale = 1};
    options.accumulated = argc > 1 && !strcmp(argv[1], "--accumulated");
    argc -= options.accumulated;
    argv += options.accumulated;

    uint64_t first;
    uint64_t number;
    if (argc < 3 || argc > 5 || !parse(argv[2], &number))
        return usage();
    if (argc == 3 && parse(argv[1], &first))
        return mark_seeds(first, number, options);
    if (argc == 4 && !options.accumulated && !strcmp(argv[1], "--case") && number - 1 < KNOWN_CASES)
        return show(known_case((enum known_case)(number - 1)), argv[3]);

    if (argc == 5)
        options.scale = strtod(argv[4], NULL);
    if (argc >= 4 && !strcmp(argv[1], "--show") && options.scale > 0 && options.scale <= 10000)
        return show(generate_workload(number, options), argv[3]);
    return usage();
}
