/* Demangles C++ names with __cxa_demangle, found at run time to avoid linking libstdc++. */
#include "base/demangle.h"

#include <dlfcn.h>
#include <string.h>

typedef char *demangler(const char *name, char *out, size_t *size, int *status);

static void *found; /* atomic */

/* Loads libstdc++, which a C program lacks, or keeps it loaded. Do not call this on the polling
 * thread: another thread may hold dlopen's lock while it waits for the polling thread. */
void demangle_prepare(void)
{
    void *function = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    void *library = dlopen("libstdc++.so.6", RTLD_NOW | RTLD_LOCAL | (function ? RTLD_NOLOAD : 0));
    __atomic_store_n(&found, library ? dlsym(library, "__cxa_demangle") : function,
                     __ATOMIC_RELEASE);
}

/* Only names that start with _Z are tried, or "f" would become "float". */
char *demangle(const char *name)
{
    void *address = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
    if (!address || strncmp(name, "_Z", 2) != 0)
        return NULL;

    demangler *function;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function(name, NULL, NULL, &(int){0});
}
