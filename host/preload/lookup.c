/* Wraps dlsym, so that a program that looks a function up in a library gets its wrapper too. Triton
 * finds HIP in this way, and JAX and Python's ctypes find CUPTI. */
#include <dlfcn.h>
#include <string.h>

#include "preload/binding.h"

typedef void *finder(void *handle, const char *name);

/* A sanitizer calls dlsym before its own strcmp is ready. */
static bool is_same(const char *left, const char *right)
{
    for (; *left && *left == *right; left++)
        right++;
    return *left == *right;
}

static struct wrapped *wrapped_named(const char *name)
{
    static struct wrapped *const *const lists[] = {hip_wrapped, cupti_wrapped, rocprofiler_wrapped,
                                                   cuda_wrapped};
    for (size_t i = 0; name && i < COUNT_OF(lists); i++)
        for (struct wrapped *const *each = lists[i]; *each; each++)
            if (is_same((*each)->name, name))
                return *each;
    return NULL;
}

void *wrapper_for(void *address)
{
    Dl_info about;
    bool is_named = address && dladdr(address, &about) && about.dli_saddr == address;
    struct wrapped *wrapped = is_named ? wrapped_named(about.dli_sname) : NULL;
    return wrapped ? binding_pin(wrapped, address) : address;
}

/* What RTLD_NEXT and RTLD_DEFAULT mean depends on who called dlsym, which it learns from its return
 * address. So the wrapper has to jump to the function that does the work, and C cannot promise a
 * jump. Each version here saves the arguments, calls choose_finder, and jumps to its result. */
#if defined(__GLIBC__) && defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#define JUMP_TO_CHOICE                            \
    "endbr64\n"                                   \
    "sub $24, %rsp; .cfi_adjust_cfa_offset 24\n"  \
    "mov %rdi, (%rsp); mov %rsi, 8(%rsp)\n"       \
    "call choose_finder\n"                        \
    "mov (%rsp), %rdi; mov 8(%rsp), %rsi\n"       \
    "add $24, %rsp; .cfi_adjust_cfa_offset -24\n" \
    "jmp *%rax\n"
#elif defined(__GLIBC__) && defined(__aarch64__)
#define FIRST_VERSION "GLIBC_2.17"
#define JUMP_TO_CHOICE                                      \
    "hint 34\n" /* bti c */                                 \
    "stp x29, x30, [sp, -32]!; .cfi_adjust_cfa_offset 32\n" \
    ".cfi_offset x29, -32; .cfi_offset x30, -24\n"          \
    "stp x0, x1, [sp, 16]\n"                                \
    "bl choose_finder\n"                                    \
    "mov x16, x0\n"                                         \
    "ldp x0, x1, [sp, 16]\n"                                \
    "ldp x29, x30, [sp], 32; .cfi_adjust_cfa_offset -32\n"  \
    ".cfi_restore x29; .cfi_restore x30\n"                  \
    "br x16\n"
#endif

#ifdef JUMP_TO_CHOICE
__asm__(".pushsection .text\n.p2align 4\n.globl dlsym\n.type dlsym, %function\n"
        "dlsym:\n.cfi_startproc\n" JUMP_TO_CHOICE ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n.popsection");

static finder *as_finder(void *address)
{
    finder *function;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function;
}

/* The C library's dlsym finds the next one, which may be another tool's wrapper. */
static finder *next_finder(void)
{
    static finder *next; /* atomic */
    finder *found = __atomic_load_n(&next, __ATOMIC_RELAXED);
    if (!found) {
        found = as_finder(as_finder(dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION))(RTLD_NEXT, "dlsym"));
        __atomic_store_n(&next, found, __ATOMIC_RELAXED);
    }
    return found;
}

/* dlerror must say what the lookup itself would have left it saying. */
static void *find_wrapper(void *handle, const char *name)
{
    void *address = gt_private_dlsym(handle, name);
    if (address) {
        address = binding_pin(wrapped_named(name), address);
        dlerror();
    }
    return address;
}

/* A program that asks whether it has a library must not take the wrapper for it. */
static void *find_nothing(void *handle, const char *name)
{
    (void)handle;
    void *volatile nothing = gt_private_dlsym(RTLD_NEXT, name); /* a call, and not a jump */
    return nothing;
}

finder *choose_finder(void *handle, const char *name);
__attribute__((used, visibility("hidden"))) finder *choose_finder(void *handle, const char *name)
{
    if (name && is_same(name, "cuDeviceGet"))
        notice_static_cupti(name);
    if (handle == RTLD_NEXT || !wrapped_named(name))
        return next_finder();
    if (handle == RTLD_DEFAULT)
        return binding_is_possible(name) ? next_finder() : find_nothing;
    return find_wrapper;
}
#else
static finder *next_finder(void)
{
    return dlsym;
}
#endif

void *gt_private_dlsym(void *handle, const char *name)
{
    return next_finder()(handle, name);
}
