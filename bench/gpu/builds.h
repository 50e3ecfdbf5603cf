/* The builds of a kernel that are compared with each other. */
#ifndef BENCH_GPU_BUILDS_H
#define BENCH_GPU_BUILDS_H

enum build { BUILD_UNTRACED, BUILD_GPUTAP, BUILD_BARE_STORE, BUILDS };

#endif
