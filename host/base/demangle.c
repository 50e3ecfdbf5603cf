/* Finds __cxa_demangle at run time, so that libgputap does not link the C++ library. */
#include "base/demangle.h"

#include <dlfcn.h>
#include <string.h>

typedef char *demangler(const char *name, char *out, size_t *size, int *status);

static void *found; /* atomic */

/* Do not call this on the polling thread: a thread that waits for it may hold dlopen's lock. */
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
