/* What the stand-in CUDA driver and HIP runtime share: two made-up GPUs, their timer, and a ledger
 * of memory. Each is built against its vendor's header, and aborts where the real one would fail,
 * wait or misbehave. */
#ifndef STAND_IN_STAND_IN_H
#define STAND_IN_STAND_IN_H

#include <stdio.h>

#include "base/macros.h"

#define STAND_IN_NAME "Stand-in (CPU threads, not a GPU)"

enum {
    STAND_IN_DEVICES = 2,
    STAND_IN_HOST = -1, /* in place of a device */
    STAND_IN_CYCLES_PER_NS = 2,
    STAND_IN_ALLOCATIONS = 256,
    STAND_IN_ADDRESS_SHIFT = 34
};

struct allocation {
    char *bytes; /* NULL for a free entry */
    size_t size;
    uint64_t address; /* as the device sees it */
    int device;
    uint64_t id;
};

/* A test reads and sets this. */
struct stand_in {
    int references;      /* retained contexts, and streams */
    int running_kernels; /* atomic; beside one, a call that would wait for it is a fault */
    int failing_call;    /* this many calls from now, one fails; 0 for none */
    uint64_t calls;
    struct allocation allocations[STAND_IN_ALLOCATIONS];
};

extern struct stand_in stand_in;

struct stand_in_shape {
    int sms;
    int threads_per_sm;
};

/* A small GPU's, or an H100's if the variable STAND_IN_H100 is set. */
struct stand_in_shape stand_in_shape(void);

/* The thread's current device; in CUDA, -1 for no context. */
extern _Thread_local int stand_in_device;

/* cuda_modules.c: returns the kernel that a CUfunction or a CUkernel stands for on this device. */
struct ptx_kernel *stand_in_kernel_of(void *function);

/* hip_modules.c: returns the nth variable that was registered or loaded, on this device, or NULL.
 */
void *stand_in_hip_variable(size_t index);

/* cuda_events.c: faults if a call that allocates would spoil a graph that is being captured. */
void stand_in_check_capture(const char *function);

/* Counts a call, and says whether it is the one to fail. */
bool stand_in_enter(const char *function, bool waits_for_kernels);
/* For a call that undoes another, which is never made to fail. */
void stand_in_enter_undo(const char *function, bool waits_for_kernels);
_Noreturn void stand_in_fault(const char *format, ...) PRINTF_LIKE(1);

#define REQUIRE(condition) \
    ((condition) ? (void)0 : stand_in_fault("%s broke the rule: %s", __func__, #condition))

/* The device's addresses fault on the host, and the host's on the device. An address is reused once
 * freed, and each allocation crosses a 4 GiB boundary a little after its first 64 KiB. */
struct allocation *stand_in_map(void *bytes, size_t size, int device);
struct allocation *stand_in_allocate(size_t size, int device);
void stand_in_free(struct allocation *allocation);

/* By where it starts, or NULL. */
struct allocation *stand_in_find(uint64_t address);
struct allocation *stand_in_find_on_host(const void *bytes);

/* Where the current device's memory from this address on is kept. */
void *stand_in_device_bytes(uint64_t address, size_t size);

/* The only entry that the address could be in. */
static inline const struct allocation *stand_in_allocation_near(uint64_t address)
{
    return &stand_in.allocations[(address >> STAND_IN_ADDRESS_SHIFT) % STAND_IN_ALLOCATIONS];
}

/* In nanoseconds, far from the host's clock. These variables make it worse:
 *   STAND_IN_DRIFT_PPM   how much faster it runs
 *   STAND_IN_TICK_NS     how coarse it is; 32 by default
 *   STAND_IN_WRAP_MS     all 64 bits wrap this long after the first reading */
uint64_t stand_in_timer(void);

#endif
