/* Finds the real function behind a wrapper, by redoing the loader's search without this library. */
#include "preload/binding.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/phrase.h"

/* A loaded object, to be found by an address in it, or else by its place in the load order. */
struct object {
    const void *address;
    unsigned place;

    unsigned visited;
    uintptr_t start;
    uintptr_t end;
    char *path; /* to be freed */
};

void preload_say(const char *format, ...)
{
    char text[1024];
    FORMAT_INTO(text, format);
    dprintf(STDERR_FILENO, "gputap: %s\n", text);
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct object *object = argument;
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD) {
            start = MIN(start, info->dlpi_addr + part->p_vaddr);
            end = MAX(end, info->dlpi_addr + part->p_vaddr + part->p_memsz);
        }
    }

    unsigned place = object->visited++;
    uintptr_t address = (uintptr_t)object->address;
    if (address ? address < start || address >= end : place != object->place)
        return 0;

    *object = (struct object){
        .place = place, .start = start, .end = end, .path = strdup(info->dlpi_name)};
    return 1;
}

/* The result's path is NULL if there is no such object. */
static struct object find_object(const void *address, unsigned place)
{
    struct object object = {.address = address, .place = place};
    dl_iterate_phdr(visit, &object);
    return object;
}

static unsigned place_of(const void *address)
{
    struct object object = find_object(address, 0);
    free(object.path);
    return object.place;
}

/* Searches the object and its dependencies. The program has no path, and is left to RTLD_NEXT. */
static void *symbol_from(const struct object *object, const char *name)
{
    static const char here;
    void *handle = *object->path ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = handle ? gt_private_dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return symbol && place_of(symbol) != place_of(&here) ? symbol : NULL;
}

/* A global definition wins, unless it was loaded after a caller that has its own. After a tail call
 * the real caller is unknown, so as a last resort any definition is taken. */
static void *resolve(const struct object *caller, const char *name)
{
    void *global = gt_private_dlsym(RTLD_NEXT, name);
    void *own = caller->path ? symbol_from(caller, name) : NULL;
    void *symbol = global && (!own || place_of(global) < caller->place) ? global : own;

    for (unsigned place = 0; !symbol; place++) {
        struct object object = find_object(NULL, place);
        if (!object.path)
            break;
        symbol = symbol_from(&object, name);
        free(object.path);
    }
    return symbol;
}

static any_function *as_function(void *symbol)
{
    any_function *function;
    memcpy((void *)&function, (const void *)&symbol, sizeof function);
    return function;
}

/* Code that was generated at run time is in no object, so it gets a binding for each page. */
const struct binding *binding_make(struct wrapped *wrapped, const void *caller)
{
    struct object object = find_object(caller, 0);
    void *symbol = resolve(&object, wrapped->name);
    struct object provider = symbol ? find_object(symbol, 0) : (struct object){0};
    struct binding *binding = provider.path ? malloc(sizeof *binding) : NULL;

    if (binding) {
        uintptr_t page = (uintptr_t)caller & ~(uintptr_t)0xfff;
        *binding = (struct binding){.callers_start = object.path ? object.start : page,
                                    .callers_end = object.path ? object.end : page + 0x1000,
                                    .function = as_function(symbol),
                                    .library = dlopen(provider.path, RTLD_LAZY | RTLD_NOLOAD)};
        if (wrapped->adjust)
            wrapped->adjust(binding, wrapped->name);

        /* Pairs with the acquire in binding_find. */
        binding->next = __atomic_load_n(&wrapped->bindings, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&wrapped->bindings, &binding->next, binding, true,
                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
    } else {
        preload_say("%s was called, but no library that is loaded has it", wrapped->name);
    }

    free(object.path);
    free(provider.path);
    dlerror();
    return binding;
}

static struct binding *pinned_binding(void *address)
{
    struct object provider = find_object(address, 0);
    struct binding *binding = provider.path ? malloc(sizeof *binding) : NULL;
    if (binding)
        *binding = (struct binding){.function = as_function(address),
                                    .library = dlopen(provider.path, RTLD_LAZY | RTLD_NOLOAD)};
    free(provider.path);
    return binding;
}

void *binding_pin(struct wrapped *wrapped, void *address)
{
    static const char here;
    if (place_of(address) == place_of(&here))
        return address;

    struct binding *pinned = __atomic_load_n(&wrapped->pinned, __ATOMIC_ACQUIRE);
    struct binding *made = pinned ? NULL : pinned_binding(address);
    if (made && __atomic_compare_exchange_n(&wrapped->pinned, &pinned, made, false,
                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        pinned = made;
    else
        free(made);

    if (pinned && pinned->function == as_function(address))
        memcpy((void *)&address, (const void *)&wrapped->by_address, sizeof address);
    else
        preload_say("%s was looked up in a second library, whose calls are not traced",
                    wrapped->name);
    return address;
}

bool binding_is_possible(const char *name)
{
    return resolve(&(struct object){0}, name) != NULL;
}

bool path_beside(const void *address, const char *file, char *path, size_t size)
{
    Dl_info about;
    if (!dladdr(address, &about))
        return false;

    const char *slash = strrchr(about.dli_fname, '/');
    int length = slash ? (int)(slash + 1 - about.dli_fname) : 0;
    return (size_t)snprintf(path, size, "%.*s%s", length, about.dli_fname, file) < size;
}

void *own_library(const char *file)
{
    static const char here;
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    char above[NAME_MAX];
    char path[PATH_MAX];
    snprintf(above, sizeof above, "../%s", file);
    if (library || !path_beside(&here, above, path, sizeof path))
        return library;
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

any_function *function_in(void *library, const char *name)
{
    return library ? as_function(gt_private_dlsym(library, name)) : NULL;
}

any_function *gputap_function(const char *name)
{
    static bool warned; /* atomic */
    any_function *function = function_in(own_library("libgputap.so.0"), name);
    if (!function && !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        preload_say("HIP, MPI and default taps are not traced, and CUPTI is not shared: %s",
                    dlerror());
    return function;
}
