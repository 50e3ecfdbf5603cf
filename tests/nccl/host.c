/* A profiler plugin's host: it loads the plugin, and lets through the events that NCCL would. */
#include "nccl/host.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARNING = 2,
    JUNK = 0xa5,
    BELOW_OP = BIT(PROXY_STEP) | BIT(NET_PLUGIN),
    BELOW_TASK = BIT(PROXY_OP) | BELOW_OP | BIT(KERNEL_CH),
    COPY_ENGINE = BIT(CE_COLL) | BIT(CE_SYNC) | BIT(CE_BATCH),
};

static const struct {
    int since_version;
    int descendants;
    bool has_rank;
} kinds[KINDS] = {
    [GROUP] = {1, BIT(COLL) | BIT(P2P) | BELOW_TASK, false},
    [COLL] = {1, BELOW_TASK, true},
    [P2P] = {1, BELOW_TASK, true},
    [PROXY_OP] = {1, BELOW_OP, true},
    [PROXY_STEP] = {1, BIT(NET_PLUGIN), true},
    [PROXY_CTRL] = {1, 0, false},
    [KERNEL_CH] = {3, 0, false},
    [NET_PLUGIN] = {3, 0, true},
    [GROUP_API] = {5, (BIT(KINDS) - 1) & ~BIT(PROXY_CTRL), false},
    [COLL_API] = {5, BIT(COLL) | BELOW_TASK | COPY_ENGINE, false},
    [P2P_API] = {5, BIT(P2P) | BELOW_TASK, false},
    [KERNEL_LAUNCH] = {5, 0, false},
    [CE_COLL] = {6, COPY_ENGINE, true},
    [CE_SYNC] = {6, 0, true},
    [CE_BATCH] = {6, 0, true},
};

void fail(const char *what, const char *detail)
{
    fprintf(stderr, "%s: %s\n", what, detail);
    exit(EXIT_FAILURE);
}

void host_load(struct host *host, const char *path, int version)
{
    char symbol[32];
    snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);

    *host = (struct host){.library = dlopen(path, RTLD_NOW | RTLD_LOCAL), .version = version};
    if (!host->library || !(host->plugin = dlsym(host->library, symbol)))
        fail("cannot load the plugin", dlerror());
}

void host_unload(struct host *host)
{
    dlclose(host->library);
}

__attribute__((format(printf, 5, 6))) static void
print_log(int level, unsigned long flags, const char *file, int line, const char *format, ...)
{
    if (level != WARNING && !getenv("NCCL_DEBUG"))
        return;

    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    fprintf(stderr, "%s:%d level %d flags %lu: %s\n", file, line, level, flags, message);
}

void communicator_init(struct communicator *communicator)
{
    struct host *host = communicator->host;
    void **context = &communicator->context;

    int result;
    if (host->version < 4)
        result = host->plugin->init_v1(context, &host->mask);
    else if (host->version == 4)
        result = host->plugin->init_v4(context, &host->mask, communicator->name, communicator->hash,
                                       communicator->nodes, communicator->size, communicator->rank,
                                       print_log);
    else if (host->version >= 8)
        result = host->plugin->init_v8(context, communicator->hash, &host->mask, communicator->name,
                                       communicator->nodes, communicator->size, communicator->rank,
                                       print_log, &(struct options_v8){0});
    else
        result = host->plugin->init_v5(context, communicator->hash, &host->mask, communicator->name,
                                       communicator->nodes, communicator->size, communicator->rank,
                                       print_log);
    if (result != 0)
        fail(host->plugin->name, "init failed");
}

void communicator_finalize(struct communicator *communicator)
{
    if (communicator->context)
        communicator->host->plugin->finalize(communicator->context);
}

bool host_sends(const struct host *host, enum kind kind)
{
    int mask = __atomic_load_n(&host->mask, __ATOMIC_RELAXED) | host->forced_mask;
    return host->version >= kinds[kind].since_version &&
           (mask & (BIT(kind) | kinds[kind].descendants));
}

void descriptor_init(struct descriptor *descriptor, const struct communicator *communicator,
                     enum kind kind, void *parent)
{
    memset(descriptor, JUNK, sizeof *descriptor);
    if (communicator->host->version < 5)
        descriptor->type_v1 = (uint8_t)BIT(kind);
    else
        descriptor->type_v5 = BIT(kind);
    descriptor->parent = parent;
    descriptor->rank = kinds[kind].has_rank ? communicator->rank : 0;
}

static void host_start(const struct host *host, void *context, void **handle,
                       struct descriptor *descriptor)
{
    if (host->version < 8) {
        host->plugin->start(context, handle, descriptor);
        return;
    }

    struct descriptor_v8 wide = {
        descriptor->type_v5, descriptor->parent, descriptor->rank, {0}, ""};
    memcpy(wide.body, &descriptor->step, sizeof wide.body);
    host->plugin->start_v8(context, handle, &wide);
}

void host_record(const struct host *host, void *handle, int state, union state_arguments *arguments)
{
    if (host->version < 8)
        host->plugin->record(handle, state, arguments);
    else
        host->plugin->record_v8(
            handle, state, arguments ? &(struct state_arguments_v8){.body = *arguments} : NULL);
}

void host_stop(const struct host *host, void *handle)
{
    if (host->version < 8)
        host->plugin->stop(handle);
    else
        host->plugin->stop_v8(handle, NULL);
}

void *event_start(struct communicator *communicator, struct descriptor *descriptor)
{
    const struct host *host = communicator->host;
    uint64_t type = host->version < 5 ? descriptor->type_v1 : descriptor->type_v5;
    if (!type)
        return NULL;

    enum kind kind = __builtin_ctzll(type);
    if (!host_sends(host, kind))
        return NULL;

    /* NCCL reuses the places that it keeps handles in, without clearing them. */
    void *handle = &handle;
    host_start(host, communicator->context, &handle, descriptor);
    if (handle == &handle)
        fail(host->plugin->name, "startEvent left the handle unwritten");

    communicator->started[kind]++;
    return handle;
}

void event_record(const struct communicator *communicator, void *handle, enum state state,
                  union state_arguments *arguments)
{
    if (handle)
        host_record(communicator->host, handle, state, arguments);
}

void event_stop(const struct communicator *communicator, void *handle)
{
    if (handle)
        host_stop(communicator->host, handle);
}
