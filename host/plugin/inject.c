/* Exports the symbols that the CUDA driver and NVTX look for in an injected library.
 *
 * This library depends on no other, not even the C library. A statically linked program would have
 * to load a second C library beside its own, and that crashes it. In such a program the loader's
 * functions below are missing, so libgputap is never opened. */
#include <dlfcn.h>
#include <linux/limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/hooks.h"

#pragma weak dladdr
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlerror

GT_API int InitializeInjection(void);
GT_API int InitializeInjectionNvtx2(nvtx_get_exports *get_exports);

/* Writes to stderr with a bare system call. */
static void say(const char *text)
{
    const char *end = text;
    while (*end)
        end++;

#if defined __x86_64__
    long result = SYS_write;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)STDERR_FILENO), "S"(text), "d"(end - text)
                     : "rcx", "r11", "memory");
#elif defined __aarch64__
    __asm__ volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; svc 0"
                     :
                     : "i"(SYS_write), "i"(STDERR_FILENO), "r"(text), "r"(end - text)
                     : "x0", "x1", "x2", "x8", "memory");
#endif
}

/* Opens the loaded copy of libgputap, or else the one in the folder above this library. A run path
 * would not do, since it is ignored when a sanitizer wraps dlopen. */
static void *open_library(void)
{
    static const char above[] = "../libgputap.so.0";
    void *library = dlopen(&above[sizeof "../" - 1], RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    Dl_info self;
    if (library || !dladdr(above, &self))
        return library;

    char path[PATH_MAX + sizeof above];
    size_t folder_length = 0;
    for (size_t i = 0; i < PATH_MAX && self.dli_fname[i]; i++) {
        path[i] = self.dli_fname[i];
        folder_length = path[i] == '/' ? i + 1 : folder_length;
    }
    for (size_t i = 0; i < sizeof above; i++)
        path[folder_length + i] = above[i];
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Returns a function of libgputap's, or NULL with a warning. */
static void *find_hook(const char *name)
{
    if (!dlopen) {
        say("gputap: this program is not traced, because it is statically linked\n");
        return NULL;
    }

    void *library = open_library();
    void *hook = library ? dlsym(library, name) : NULL;
    if (!hook) {
        const char *cause = dlerror();
        say("gputap: not tracing: ");
        say(cause ? cause : "libgputap was not found");
        say("\n");
    }
    return hook;
}

#define HOOK(name) (__extension__(__typeof__(name) *) find_hook(#name))

/* This returns 1 in any case, since 0 would keep the driver from starting. */
int InitializeInjection(void)
{
    __typeof__(gt_private_attach) *attach = HOOK(gt_private_attach);
    __typeof__(gt_private_start_cupti) *start =
        attach && attach() ? HOOK(gt_private_start_cupti) : NULL;
    if (start)
        start();
    return 1;
}

/* Each copy of NVTX in the process calls this, at its first use. */
int InitializeInjectionNvtx2(nvtx_get_exports *get_exports)
{
    __typeof__(gt_private_start_nvtx) *start = HOOK(gt_private_start_nvtx);
    return start && start(get_exports);
}
