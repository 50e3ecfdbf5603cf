/* The HIP stand-in's modules and their variables, and the calls by which clang's code registers
 * them. A module that is loaded at run time has one variable, and its image is that one's name. */
#include <string.h>

#include "stand_in/hip_timeline.h"
#include "stand_in/stand_in.h"

enum { MAX_VARIABLES = 8, VARIABLE_BYTES = 32 };

static struct variable {
    const void *on_host;
    const char *name;
    void *on_devices[STAND_IN_DEVICES];
} variables[MAX_VARIABLES];
static size_t count;

static struct variable *add(const void *on_host, const char *name)
{
    REQUIRE(count < MAX_VARIABLES);
    variables[count] = (struct variable){.on_host = on_host, .name = name};
    return &variables[count++];
}

static void *address_of(struct variable *variable)
{
    void **address = &variable->on_devices[stand_in_device];
    if (!*address) {
        struct allocation *allocation = stand_in_allocate(VARIABLE_BYTES, stand_in_device);
        allocation->address = (uintptr_t)allocation->bytes;
        *address = memset(allocation->bytes, 0, VARIABLE_BYTES);
    }
    return *address;
}

void *stand_in_hip_variable(size_t index)
{
    return index < count ? address_of(&variables[index]) : NULL;
}

hipError_t hipGetSymbolAddress(void **devPtr, const void *symbol)
{
    for (size_t i = 0; i < count; i++) {
        if (variables[i].on_host == symbol) {
            *devPtr = address_of(&variables[i]);
            return hipSuccess;
        }
    }
    return last_error = hipErrorInvalidSymbol;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    *module = (hipModule_t)add(NULL, image);
    return hipSuccess;
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *dptr, size_t *bytes, hipModule_t hmod,
                              const char *name)
{
    struct variable *variable = (struct variable *)hmod;
    if (strcmp(variable->name, name) != 0)
        return last_error = hipErrorNotFound;

    *dptr = address_of(variable);
    *bytes = VARIABLE_BYTES;
    return hipSuccess;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are AMD's */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void __hipRegisterVar(void *modules, const void *variable, const char *host_name, const char *name,
                      int is_external, size_t bytes)
{
    REQUIRE(modules && host_name && !is_external && bytes == VARIABLE_BYTES);
    add(variable, name);
}

void *__hipRegisterFatBinary(void *binary)
{
    return binary;
}

void __hipUnregisterFatBinary(void)
{
}
/* NOLINTEND(bugprone-reserved-identifier) */
