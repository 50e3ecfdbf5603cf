/* The stand-ins' ledger and rules. */
#include "stand_in.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct stand_in stand_in;

static struct {
    void *to;
    const void *from;
    size_t size;
} copy;

void stand_in_fault(const char *function, const char *rule)
{
    fprintf(stderr, "stand-in: %s broke the rule: %s\n", function, rule);
    abort();
}

void stand_in_enter_undo(const char *function, bool waits_for_kernels)
{
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    if (strncmp(thread, "gputap-", strlen("gputap-")) == 0)
        stand_in_fault(function, "no call from gputap's threads");
    if (waits_for_kernels && stand_in.kernel_running)
        stand_in_fault(function, "no waiting beside a running kernel");

    stand_in.calls++;
}

bool stand_in_enter(const char *function, bool waits_for_kernels)
{
    stand_in_enter_undo(function, waits_for_kernels);
    if (stand_in.failing_call == 0)
        return false;
    return --stand_in.failing_call == 0;
}

void stand_in_add(void *bytes, size_t size, int device)
{
    struct stand_in_block *block = stand_in.blocks;
    for (; block->bytes; block++)
        REQUIRE(block + 1 < stand_in.blocks + STAND_IN_BLOCKS);
    *block = (struct stand_in_block){bytes, size, device, stand_in.calls};
}

struct stand_in_block *stand_in_find(const void *bytes, size_t size)
{
    for (struct stand_in_block *block = stand_in.blocks; block < stand_in.blocks + STAND_IN_BLOCKS;
         block++)
        if (block->bytes && block->bytes == bytes && size <= block->size)
            return block;
    return NULL;
}

void stand_in_queue_copy(void *to, const void *from, size_t size)
{
    const struct stand_in_block *block = stand_in_find(to, size);
    REQUIRE(block && block->device == stand_in.device);
    copy.to = to;
    copy.from = from;
    copy.size = size;
}

void stand_in_finish_copy(void)
{
    if (copy.to)
        memcpy(copy.to, copy.from, copy.size);
    copy.to = NULL;
}
