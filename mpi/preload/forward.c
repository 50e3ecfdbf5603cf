/* The part of the preloaded library that forwards MPI's calls to libgputap-mpi.so or, if that was
 * built for another MPI, straight to the program's MPI.
 *
 * A handle is an int in one MPI and a pointer in another. Either fills one register or stack slot,
 * so every argument is passed on as a word. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "functions.h"
#include "preload/binding.h"
#include "runtime/hooks.h"

enum { NOT_FOUND = 1 }; /* any code but 0 is an error */

static const char TRACER[] = "libgputap-mpi.so";

static bool is_loaded_as(const void *library, const char *file)
{
    void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (handle)
        dlclose(handle);
    return handle && handle == library;
}

static bool is_wanted(void)
{
    __typeof__(gt_private_wants) *wants = (__typeof__(wants))gputap_function("gt_private_wants");
    return wants && wants("mpi");
}

static void give_up(const char *name, const char *reason, const char *detail)
{
    static bool said; /* atomic */
    if (!__atomic_exchange_n(&said, true, __ATOMIC_RELAXED))
        preload_say("%s is not traced: %s%s", strncmp(name, "MPI_Init", 8) ? name : "MPI", reason,
                    detail);
}

/* The program's MPI is checked first, since loading the tracer could bring in a second one. */
static void send_to_tracer(struct binding *binding, const char *name)
{
    struct link_map *provider;
    if (!binding->library || is_loaded_as(binding->library, TRACER) || !is_wanted() ||
        dlinfo(binding->library, RTLD_DI_LINKMAP, (void *)&provider) != 0)
        return;

    if (!is_loaded_as(binding->library, GPUTAP_MPI_SONAME)) {
        give_up(name, "gputap was built for " GPUTAP_MPI_SONAME ", and the program calls ",
                provider->l_name);
        return;
    }

    void *tracer = own_library(TRACER);
    any_function *work_alone = function_in(tracer, "gt_private_mpi_work_alone");
    any_function *traced = work_alone ? function_in(tracer, name) : NULL;
    if (!traced) {
        give_up(name, "", dlerror());
        return;
    }

    work_alone();
    binding->function = traced;
}

#define WORDS_0(F) F##_NONE
#define WORDS_1(F) F(a)
#define WORDS_2(F) WORDS_1(F), F(b)
#define WORDS_3(F) WORDS_2(F), F(c)
#define WORDS_4(F) WORDS_3(F), F(d)
#define WORDS_5(F) WORDS_4(F), F(e)
#define WORDS_6(F) WORDS_5(F), F(f)
#define WORDS_7(F) WORDS_6(F), F(g)
#define WORDS_8(F) WORDS_7(F), F(h)
#define WORDS_9(F) WORDS_8(F), F(i)
#define WORDS_10(F) WORDS_9(F), F(j)
#define WORDS_12(F) WORDS_10(F), F(k), F(l)
#define PARAMETER(word) uintptr_t word
#define PARAMETER_NONE void
#define ARGUMENT(word) word
#define ARGUMENT_NONE

#define FORWARD(call, count)                                                              \
    GT_API int MPI_##call(WORDS_##count(PARAMETER));                                      \
    int MPI_##call(WORDS_##count(PARAMETER))                                              \
    {                                                                                     \
        static struct wrapped wrapped = {.name = "MPI_" #call, .adjust = send_to_tracer}; \
        const struct binding *real = binding_find(&wrapped, __builtin_return_address(0)); \
        if (!real)                                                                        \
            return NOT_FOUND;                                                             \
        return ((__typeof__(MPI_##call) *)real->function)(WORDS_##count(ARGUMENT));       \
    }

FORWARDED(FORWARD)
