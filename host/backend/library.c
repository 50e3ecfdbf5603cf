/* Opens a vendor's library at run time, and looks up its functions. */
#include "backend/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static void *open_any(const char *const *file_names, int flags)
{
    void *handle = NULL;
    for (; *file_names && !handle; file_names++)
        handle = dlopen(*file_names, RTLD_NOW | RTLD_LOCAL | flags);
    return handle;
}

void *library_in_process(const struct library *library)
{
    return open_any(library->file_names, RTLD_NOLOAD);
}

static gt_status resolve(struct library *library)
{
    void *handle = open_any(library->file_names, RTLD_NOLOAD);
    if (!handle)
        handle = open_any(library->file_names, 0);
    if (!handle) /* Try once more, so that dlerror names the usual file. */
        handle = dlopen(library->file_names[0], RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return FAIL(GT_ERROR_UNAVAILABLE, "%s is missing: %s", library->description, dlerror());

    const char *missing =
        library_bind(handle, library->symbols, library->symbol_count, library->functions);
    if (missing)
        return FAIL(GT_ERROR_UNAVAILABLE, "%s is too old: it has no %s", library->description,
                    missing);

    library->loaded = true;
    return GT_OK;
}

/* The preloaded library makes dlsym return wrappers, which are for the program's calls only. */
static __typeof__(dlsym) *unwrapped_dlsym(void)
{
    __typeof__(dlsym) *find;
    void *address = dlsym(RTLD_DEFAULT, "gt_private_dlsym");
    memcpy((void *)&find, (const void *)&address, sizeof find);
    return find;
}

bool library_lookups_are_wrapped(void)
{
    return unwrapped_dlsym() != NULL;
}

void *library_find(void *handle, const char *name, void *pointer)
{
    __typeof__(dlsym) *find = unwrapped_dlsym();
    void *address = handle ? (find ? find : dlsym)(handle, name) : NULL;
    memcpy(pointer, (const void *)&address, sizeof address);
    return address;
}

const char *library_bind(void *handle, const struct library_symbol *symbols, size_t count,
                         void *functions)
{
    const char *missing = NULL;
    for (size_t i = 0; i < count; i++)
        if (!library_find(handle, symbols[i].name, (char *)functions + symbols[i].offset) &&
            !missing)
            missing = symbols[i].name;
    return missing;
}

gt_status library_load(struct library *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    gt_status status = library->loaded ? GT_OK : resolve(library);
    pthread_mutex_unlock(&lock);
    return status;
}
