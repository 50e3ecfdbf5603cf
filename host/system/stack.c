/* Names stack frames with libdw, which knows static functions and lines, or else with dladdr. */
#include "system/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/library.h"
#include "base/demangle.h"

enum { OWN_FRAMES = 8, NAME_BYTES = 1024 };

/* From elfutils/libdwfl.h, with its handles as plain pointers. */
struct dwfl_callbacks {
    void *find_elf;
    int (*find_debuginfo)(void);
    void *section_address;
    char **debuginfo_path;
};

struct libdw {
    void *(*begin)(const struct dwfl_callbacks *callbacks);
    void (*report_begin)(void *session);
    int (*linux_proc_report)(void *session, pid_t pid);
    int (*report_end)(void *session, void *removed, void *argument);
    void *(*addrmodule)(void *session, uint64_t address);
    const char *(*module_addrname)(void *module, uint64_t address);
    void *(*module_getsrc)(void *module, uint64_t address);
    const char *(*lineinfo)(void *line, uint64_t *address, int *number, int *column,
                            uint64_t *modified, uint64_t *length);
    void *linux_proc_find_elf;
};

#define SYMBOL(name) {"dwfl_" #name, offsetof(struct libdw, name)}

static const struct library_symbol symbols[] = {
    SYMBOL(begin),         SYMBOL(report_begin), SYMBOL(linux_proc_report),
    SYMBOL(report_end),    SYMBOL(addrmodule),   SYMBOL(module_addrname),
    SYMBOL(module_getsrc), SYMBOL(lineinfo),     SYMBOL(linux_proc_find_elf)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* libdw is not thread-safe */
static struct libdw libdw;
static void *session;
static bool prepared;      /* atomic */
static bool without_libdw; /* atomic */

/* The standard search would ask a debuginfod server, over the network. */
static int find_no_debuginfo(void)
{
    return -1;
}

static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    session = NULL;
}

/* Loads libdw. This is done without the lock, which a library's constructor may be waiting for. */
static void prepare(void)
{
    if (__atomic_load_n(&prepared, __ATOMIC_ACQUIRE))
        return;

    demangle_prepare();
    struct libdw found = {0};
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    bool is_whole = library && !library_bind(library, symbols, COUNT_OF(symbols), &found);

    pthread_atfork(NULL, NULL, in_child);
    pthread_mutex_lock(&lock);
    if (is_whole)
        libdw = found;
    pthread_mutex_unlock(&lock);
    __atomic_store_n(&prepared, true, __ATOMIC_RELEASE);
}

/* Modules are listed again when an address is in none, since libraries are loaded late. */
static void *module_of(uint64_t address)
{
    static struct dwfl_callbacks callbacks = {.find_debuginfo = find_no_debuginfo};
    if (!libdw.begin || __atomic_load_n(&without_libdw, __ATOMIC_RELAXED))
        return NULL;

    callbacks.find_elf = libdw.linux_proc_find_elf;
    if (!session && !(session = libdw.begin(&callbacks)))
        return NULL;

    void *module = libdw.addrmodule(session, address);
    if (module)
        return module;

    libdw.report_begin(session);
    libdw.linux_proc_report(session, getpid());
    libdw.report_end(session, NULL, NULL);
    return libdw.addrmodule(session, address);
}

/* The address is moved back by one, since a return address may lie past the calling function. */
static void name_frame(const void *returns_to, char out[NAME_BYTES])
{
    uintptr_t address = (uintptr_t)returns_to - 1;
    Dl_info loaded = {0};
    dladdr((const void *)address, &loaded);

    pthread_mutex_lock(&lock);
    void *module = module_of(address);
    void *line = module ? libdw.module_getsrc(module, address) : NULL;
    int number = 0;
    const char *file = line ? libdw.lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    const char *symbol = module ? libdw.module_addrname(module, address) : NULL;
    symbol = symbol ? symbol : loaded.dli_sname ? loaded.dli_sname : "??";

    char *readable = demangle(symbol);
    if (file)
        snprintf(out, NAME_BYTES, "%.800s (%s:%d)", readable ? readable : symbol, basename(file),
                 number);
    else
        snprintf(out, NAME_BYTES, "%.800s (%s+0x%" PRIxPTR ")", readable ? readable : symbol,
                 loaded.dli_fname ? basename(loaded.dli_fname) : "",
                 address - (uintptr_t)loaded.dli_fbase);
    pthread_mutex_unlock(&lock);
    free(readable);
}

size_t stack_name_frames(const void *caller, size_t max_frames, struct arena *arena,
                         const char *names[STACK_MAX_FRAMES])
{
    if (!max_frames)
        return 0;

    prepare();
    void *frames[OWN_FRAMES + STACK_MAX_FRAMES];
    size_t depth = (size_t)backtrace(frames, COUNT_OF(frames));
    size_t first = 0;
    while (first < depth && frames[first] != caller)
        first++;
    first = first < depth ? first : 0;

    size_t count = MIN(MIN(max_frames, STACK_MAX_FRAMES), depth - first);
    for (size_t i = 0; i < count; i++) {
        char name[NAME_BYTES];
        name_frame(frames[first + i], name);
        names[i] = arena_copy_string(arena, name, sizeof name);
    }
    return count;
}

void stack_do_without_libdw(bool without)
{
    __atomic_store_n(&without_libdw, without, __ATOMIC_RELAXED);
}
