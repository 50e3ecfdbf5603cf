/* What the stand-in CUDA driver and HIP runtime share: two made-up GPUs, and a ledger of memory.
 * Each is built against its vendor's header, and aborts where the real one would misbehave. */
#ifndef STAND_IN_STAND_IN_H
#define STAND_IN_STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STAND_IN_DEVICES = 2,
    STAND_IN_SMS = 4,
    STAND_IN_THREADS_PER_SM = 256,
    STAND_IN_BLOCKS = 32
};

struct stand_in_block {
    char *bytes; /* NULL for a free entry */
    size_t size;
    int device; /* -1 for host memory */
    uint64_t id;
};

/* A test reads and sets this. */
struct stand_in {
    int device;          /* the current one; -1 in CUDA for no context */
    int references;      /* retained contexts, and streams */
    bool kernel_running; /* then a call that would wait for it is a fault */
    int failing_call;    /* this many calls from now, one fails; 0 for none */
    uint64_t calls;
    struct stand_in_block blocks[STAND_IN_BLOCKS];
};

__attribute__((visibility("default"))) extern struct stand_in stand_in;

/* For the stand-ins. stand_in_enter counts a call, and says whether it is the one to fail. */
bool stand_in_enter(const char *function, bool waits_for_kernels);
/* For a call that undoes another, which is never made to fail. */
void stand_in_enter_undo(const char *function, bool waits_for_kernels);
_Noreturn void stand_in_fault(const char *function, const char *rule);
void stand_in_add(void *bytes, size_t size, int device);
__attribute__((visibility("default"))) struct stand_in_block *stand_in_find(const void *bytes,
                                                                            size_t size);

/* Copies reach the device only when their stream is waited for. There is one stream at a time. */
void stand_in_queue_copy(void *to, const void *from, size_t size);
void stand_in_finish_copy(void);

#define REQUIRE(condition) ((condition) ? (void)0 : stand_in_fault(__func__, #condition))

#endif
