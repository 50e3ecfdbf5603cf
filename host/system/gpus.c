/* Decides which vendors' GPUs to read, by which runtimes the process has loaded. */
#include "system/machine.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

struct gt_gpu_state *gpus_add(struct gt_state *state)
{
    if (state->gpu_count == GT_STATE_GPUS)
        return NULL;

    struct gt_gpu_state *gpu = &state->gpus[state->gpu_count++];
    *gpu = (struct gt_gpu_state){"", "", -1, -1, -1, -1, -1, -1, -1, -1, -1};
    return gpu;
}

/* The libraries are found in the process's mappings. The loader's own list has a lock, which a
 * child forked meanwhile would find held for ever. */
void gpus_measure(struct gt_state *state, const struct gpu_addresses *wanted, const char *root)
{
    static bool has_cuda;
    static bool has_hip;

    FILE *maps = has_cuda || has_hip ? NULL : fopen("/proc/self/maps", "re");
    if (maps) {
        for (char line[PATH_MAX]; fgets(line, sizeof line, maps);) {
            has_cuda |= strstr(line, "/libcuda.so") != NULL;
            has_hip |= strstr(line, "/libamdhip64") != NULL;
        }
        fclose(maps);
    }

    if (has_cuda)
        gpus_measure_nvidia(state, wanted);
    if (has_hip)
        gpus_measure_amd(state, wanted, root);
}
