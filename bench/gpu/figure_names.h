/* The names of the figures that the verdict reads from the benchmarks' JSON. */
#ifndef BENCH_GPU_FIGURE_NAMES_H
#define BENCH_GPU_FIGURE_NAMES_H

#define GROUP_GEMM "Slowdown of CUTLASS's GEMM"
#define GROUP_LAUNCH "Time added to a short kernel's launch from a graph"
#define GROUP_MEGAKERNEL "Slowdown of a megakernel that fences after each task"
#define GROUP_STREAMING "Slowdown of a kernel that streams memory"
#define GROUP_COPIER_THREAD "Copying device memory out from a thread"
#define GROUP_COPIER_CONTEXT "Copying device memory out from a second context"
#define GROUP_COPIER_PROCESS "Copying device memory out from a second process"

#define FIGURE_NOISE "untraced again"
#define FIGURE_GPUTAP "gputap"
#define FIGURE_DEVICE_STORE "bare store to device memory"
#define FIGURE_HOST_STORE "bare store to host memory"
#define FIGURE_BY_TILE "gputap by tile"
#define FIGURE_ACCUMULATED "gputap by k-step, accumulated"
#define FIGURE_LONGEST_GAP "longest gap of all"
#define FIGURE_ADDED_PAUSE "pause that copying adds to the kernel"

/* A variant that lost or miscounted spans has a second figure, whose name ends with this. */
#define SUFFIX_MISCOUNTED ": spans missing or extra"

#endif
