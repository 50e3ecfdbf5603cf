/* The stand-ins' rules and ledger. */
#include "stand_in/stand_in.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t FIRST_ADDRESS = (UINT64_C(1) << 62) + (UINT64_C(1) << 32) - 0x10200;

struct stand_in stand_in;

void stand_in_fault(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    fprintf(stderr, "stand-in: %s\n", message);
    abort();
}

struct stand_in_shape stand_in_shape(void)
{
    return getenv("STAND_IN_H100") ? (struct stand_in_shape){132, 2048}
                                   : (struct stand_in_shape){4, 256};
}

void stand_in_enter_undo(const char *function, bool waits_for_kernels)
{
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);

    /* Of gputap's threads, only the collecting one may call a driver, and never so as to wait. */
    if (strcmp(thread, "gputap-collect") == 0 && !waits_for_kernels)
        return;
    if (strncmp(thread, "gputap-", strlen("gputap-")) == 0)
        stand_in_fault("%s was called from %s", function, thread);
    if (waits_for_kernels && __atomic_load_n(&stand_in.running_kernels, __ATOMIC_ACQUIRE))
        stand_in_fault("%s would wait for a running kernel", function);

    stand_in.calls++;
}

bool stand_in_enter(const char *function, bool waits_for_kernels)
{
    stand_in_enter_undo(function, waits_for_kernels);
    if (stand_in.failing_call == 0)
        return false;
    return --stand_in.failing_call == 0;
}

struct allocation *stand_in_map(void *bytes, size_t size, int device)
{
    static uint64_t last_id;
    uint64_t index = 0;
    for (; stand_in.allocations[index].bytes; index++)
        REQUIRE(index + 1 < STAND_IN_ALLOCATIONS);

    uint64_t address = FIRST_ADDRESS + (index << STAND_IN_ADDRESS_SHIFT);
    stand_in.allocations[index] = (struct allocation){bytes, size, address, device, ++last_id};
    return &stand_in.allocations[index];
}

struct allocation *stand_in_allocate(size_t size, int device)
{
    void *bytes = NULL;
    REQUIRE(size > 0 && posix_memalign(&bytes, 4096, size) == 0);
    return stand_in_map(memset(bytes, 0x55, size), size, device);
}

void stand_in_free(struct allocation *allocation)
{
    free(allocation->bytes);
    allocation->bytes = NULL;
}

struct allocation *stand_in_find(uint64_t address)
{
    for (size_t i = 0; i < STAND_IN_ALLOCATIONS; i++)
        if (stand_in.allocations[i].bytes && stand_in.allocations[i].address == address)
            return &stand_in.allocations[i];
    return NULL;
}

struct allocation *stand_in_find_on_host(const void *bytes)
{
    for (size_t i = 0; bytes && i < STAND_IN_ALLOCATIONS; i++)
        if (stand_in.allocations[i].bytes == bytes &&
            stand_in.allocations[i].device == STAND_IN_HOST)
            return &stand_in.allocations[i];
    return NULL;
}

void *stand_in_device_bytes(uint64_t address, size_t size)
{
    const struct allocation *allocation = stand_in_find(address);
    REQUIRE(allocation && allocation->device == stand_in_device && size <= allocation->size);
    return allocation->bytes;
}
