/* `verdict FILE...` says, from the benchmarks' JSON, which targets were met and which memory the
 * pool should lie in. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../figure_names.h"
#include "figures.h"
#include "pool_choice.h"

struct target {
    const char *title;
    const char *group;
    const char *figure;
    double limit;
    const char *unit;
};

static const struct target targets[] = {
    {"The GEMM, by tile", GROUP_GEMM, FIGURE_BY_TILE, 0.5, "%"},
    {"The GEMM, accumulated", GROUP_GEMM, FIGURE_ACCUMULATED, 2, "%"},
    {"A short kernel's launch", GROUP_LAUNCH, FIGURE_GPUTAP, 1000, " ns"},
};

static const struct {
    const char *title;
    const char *group;
} copiers[POOL_COPIERS] = {
    {"a thread", GROUP_COPIER_THREAD},
    {"a second context", GROUP_COPIER_CONTEXT},
    {"a second process", GROUP_COPIER_PROCESS},
};

static const char *const conclusions[POOL_CHOICES] = {
    [POOL_UNDECIDED] = "Which memory the pool should lie in is undecided: figures are missing.",
    [POOL_HOST_IS_CHEAP] = "The pool should stay in mapped host memory: stores to it are cheap.",
    [POOL_HOST_FOR_LACK_OF_COPIER] =
        "The pool should stay in mapped host memory: no way of copying it out is reliable.",
    [POOL_DEVICE] =
        "The pool should move to device memory: host memory is dear, and copying works.",
};

/* Two untraced runs differ by the noise, so a figure nearer its limit than that says nothing. */
static const char *judge(const struct target *target, double cost, double noise)
{
    char miscounted[128];
    snprintf(miscounted, sizeof miscounted, "%s" SUFFIX_MISCOUNTED, target->figure);
    if (!isnan(figures_median(target->group, miscounted)))
        return "void, as spans were lost or miscounted";
    if (fabs(cost - target->limit) < fabs(noise))
        return "too close to call";
    return cost < target->limit ? "met" : "MISSED";
}

static void print_target(const struct target *target)
{
    double cost = figures_median(target->group, target->figure);
    double noise = figures_median(target->group, FIGURE_NOISE);
    if (isnan(cost) || isnan(noise))
        printf("  %s: not measured\n", target->title);
    else
        printf("  %s: %+.2f%s, with noise of %.2f%s; the target of under %g%s is %s\n",
               target->title, cost, target->unit, fabs(noise), target->unit, target->limit,
               target->unit, judge(target, cost, noise));
}

static double print_host_cost(const char *title, const char *group, double limit, const char *unit)
{
    double cost =
        figures_median(group, FIGURE_HOST_STORE) - figures_median(group, FIGURE_DEVICE_STORE);
    if (isnan(cost))
        printf("  %s: not measured\n", title);
    else
        printf("  %s: %+.2f%s; over %g%s is dear\n", title, cost, unit, limit, unit);
    return cost;
}

static struct copier_evidence print_copier(const char *title, const char *group)
{
    struct copier_evidence copier = {figures_median(group, FIGURE_LONGEST_GAP),
                                     figures_median(group, FIGURE_ADDED_PAUSE)};
    if (isnan(copier.longest_gap_ms) || isnan(copier.added_pause_us))
        printf("  From %s: not measured\n", title);
    else
        printf("  From %s: gaps of up to %.1f ms, and %+.0f us of pause; %s\n", title,
               copier.longest_gap_ms, copier.added_pause_us,
               pool_copier_is_reliable(copier) ? "reliable" : "unreliable");
    return copier;
}

static void print_pool_choice(void)
{
    struct pool_evidence evidence;
    puts("What a bare store to host memory costs, beyond one to device memory:");
    evidence.megakernel_percent =
        print_host_cost("In the megakernel", GROUP_MEGAKERNEL, POOL_DEAR_PERCENT, "%");
    evidence.streaming_percent =
        print_host_cost("In the streaming kernel", GROUP_STREAMING, POOL_DEAR_PERCENT, "%");
    evidence.launch_ns = print_host_cost("In a launch", GROUP_LAUNCH, POOL_DEAR_LAUNCH_NS, " ns");

    printf("Copying device memory out, which is reliable within %g ms and %g us:\n",
           POOL_GAP_LIMIT_MS, POOL_PAUSE_LIMIT_US);
    for (int i = 0; i < POOL_COPIERS; i++)
        evidence.copiers[i] = print_copier(copiers[i].title, copiers[i].group);

    puts(conclusions[pool_choose(&evidence)]);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        figures_read(argv[i]);
    if (!figures_device()) {
        puts("There is no verdict: nothing was measured at full size on a GPU.");
        return EXIT_SUCCESS;
    }

    printf("What tracing costs on %s:\n", figures_device());
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++)
        print_target(&targets[i]);
    print_pool_choice();
    return EXIT_SUCCESS;
}
