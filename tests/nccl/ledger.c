/* Prints what a replay did. */
#include "nccl/ledger.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const kind_names[KINDS] = {
    "GROUP",      "COLL",          "P2P",        "PROXY_OP",  "PROXY_STEP",
    "PROXY_CTRL", "KERNEL_CH",     "NET_PLUGIN", "GROUP_API", "COLL_API",
    "P2P_API",    "KERNEL_LAUNCH", "CE_COLL",    "CE_SYNC",   "CE_BATCH"};

static const char *const wait_names[2][STEP_WAITS] = {{"RecvWait", "RecvFlushWait", "RecvGpuWait"},
                                                      {"SendGpuWait", "SendPeerWait", "SendWait"}};

/* The least and the most that a plugin can have measured. */
static void print_between(const char *name, struct bracket from, struct bracket to)
{
    printf("\"%s\": [%" PRId64 ", %" PRId64 "], ", name, to.before_ns - from.after_ns,
           to.after_ns - from.before_ns);
}

static void print_account(const struct account *account, int channels)
{
    printf("{\"count\": %" PRIu64 ", \"steps\": %" PRIu64 ", \"gpu_ns\": %" PRId64 ", ",
           account->count, account->steps, account->gpu_ns);

    printf("\"enqueue_ns\": %" PRId64 ", ", account->enqueue.after_ns - account->enqueue.before_ns);

    /* A plugin maps the GPU's stamps by when their callbacks came, so they may be late, never
     * early. */
    struct bracket gpu_start = {account->gpu_start_ns, account->last_stop.after_ns};
    print_between("queued_ns", account->enqueue, gpu_start);
    print_between("seen_ns", account->first_start, account->last_stop);
    for (int is_send = 0; is_send < 2; is_send++)
        for (int wait = 0; wait < STEP_WAITS; wait++)
            print_between(wait_names[is_send][wait], account->stages[is_send][wait],
                          account->stages[is_send][wait + 1]);

    printf("\"channel_ns\": [");
    for (int channel = 0; channel < channels; channel++)
        printf("%s%" PRId64, channel ? ", " : "", account->channel_ns[channel]);
    printf("]}");
}

void ledger_print(const struct ledger *ledger, const struct communicator *communicator,
                  int channels)
{
    printf("{\"hash\": %" PRIu64 ", \"rank\": %d, \"size\": %d, ", communicator->hash,
           communicator->rank, communicator->size);
    printf("\"allocations\": {\"init\": %" PRIu64 ", \"caller\": %" PRIu64 ", \"proxy\": %" PRIu64
           "}, ",
           ledger->init_allocations, ledger->caller_allocations, ledger->proxy_allocations);

    printf("\"started\": {");
    for (int kind = 0; kind < KINDS; kind++)
        printf("%s\"%s\": %" PRIu64, kind ? ", " : "", kind_names[kind],
               communicator->started[kind]);

    printf("}, \"functions\": {");
    const char *separator = "";
    for (int function = 0; function < FUNCTIONS; function++) {
        if (!ledger->accounts[function].count)
            continue;
        printf("%s\"%s\": ", separator, function_names[function]);
        print_account(&ledger->accounts[function], channels);
        separator = ", ";
    }
    printf("}}\n");
}
