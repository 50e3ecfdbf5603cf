/* Finds CUPTI and its functions, and puts its failures into words. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "source/cupti/cupti.h"

struct cupti_functions cupti;
uint32_t cupti_version;

#define SYMBOL(name, ...) {#name, offsetof(struct cupti_functions, name)},
static const struct library_symbol symbols[] = {CUPTI_FUNCTIONS(SYMBOL)
                                                    CUPTI_SHARED_FUNCTIONS(SYMBOL)};

static void *find_in_driver(const char *name, void *pointer)
{
    return library_find(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name, pointer);
}

int cupti_driver_version(void)
{
    int (*get_version)(int *version);
    int number;
    return find_in_driver("cuDriverGetVersion", (void *)&get_version) && get_version(&number) == 0
               ? number
               : 0;
}

bool cupti_has_driver(void)
{
    return dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL;
}

void cupti_call_driver(void)
{
    int (*get_context)(void **context);
    if (find_in_driver("cuCtxGetCurrent", (void *)&get_context))
        get_context(&(void *){NULL});
}

gt_status cupti_load(void)
{
    static const char *const folders[] = {"extras/CUPTI/lib64", "lib64", "lib"};
    static char paths[COUNT_OF(folders)][PATH_MAX];
    static const char *names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so", paths[0],
                                  paths[1],         paths[2],         NULL};
    static struct library library = {.description = "CUPTI",
                                     .symbols = symbols,
                                     .symbol_count = COUNT_OF(symbols),
                                     .functions = &cupti};

    const char *home = text_of_variable("CUDA_HOME");
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        snprintf(paths[i], sizeof paths[i], "%s/%s/libcupti.so", home ? home : "/usr/local/cuda",
                 folders[i]);

    /* A CUPTI that is newer than the driver does not start. */
    int driver = cupti_driver_version();
    library.file_names = names + (driver && driver < 13000);
    if (library_load(&library) != GT_OK)
        return FAIL(GT_ERROR_UNAVAILABLE, "%s (set CUDA_HOME or LD_LIBRARY_PATH)", gt_last_error());
    if (!cupti_version && cupti.cuptiGetVersion(&cupti_version) != 0)
        return FAIL(GT_ERROR_UNAVAILABLE, "this CUPTI does not give its version");
    if (cupti_version < CUPTI_11_8)
        return FAIL(GT_ERROR_UNAVAILABLE, "this CUPTI is from before CUDA 11.8");
    return GT_OK;
}

bool cupti_succeeded(int result, const char *function)
{
    const char *text = NULL;
    if (result == CUPTI_TAKEN) {
        set_error("another profiler, such as Nsight or PyTorch's, is using CUPTI");
    } else if (result != 0) {
        cupti.cuptiGetResultString(result, &text);
        set_error("%s failed: %s (CUPTI error %d)", function, text ? text : "unknown", result);
    }
    return result == 0;
}
