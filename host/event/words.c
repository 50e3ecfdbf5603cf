/* Spells the values of the enumerations, as reports and settings show them. */
#include "event/words.h"

#include <signal.h>
#include <strings.h>

const char *const kind_words[] = {"span", "delivery", "counter", "mark",
                                  "send", "receive",  "event",   "claim"};

const char *const origin_words[] = {"device", "host", "gpu"};

const char *const counter_words[] = {"delivered",
                                     "dropped",
                                     "invalid",
                                     "unclaimed",
                                     "sampled_out",
                                     "paused",
                                     "skipped_iterations",
                                     "unpaired",
                                     "unmatched_messages",
                                     "waited_ns",
                                     "over_limit",
                                     "damaged_chunks",
                                     "ignored_events",
                                     "overwritten",
                                     "lane_records",
                                     "lane_claims",
                                     "refills",
                                     "waits",
                                     "drain_ns",
                                     "shared_drain_ns",
                                     "cpu_running_ns",
                                     "cpu_waiting_ns",
                                     "dropped_from_rings",
                                     "log_entries_skipped",
                                     "nccl_untimed",
                                     "nccl_captured",
                                     "nccl_unreported",
                                     "rccl_bypasses",
                                     "late_tagged_spans",
                                     "wiped_chunks"};

const char *const level_words[] = {NULL, "trace", "debug", "info", "warning", "error", "critical"};

const char *const log_echo_words[] = {NULL, "none", "text", "json"};

const char *const backend_words[] = {"auto", "cpu", "cuda", "hip"};

const char *const site_class_words[] = {"work", "wait", "idle"};

const char *const operation_words[] = {"user",
                                       "module_load",
                                       "module_compile",
                                       "kernel_launch",
                                       "memory_transfer",
                                       "synchronization",
                                       "runtime_init",
                                       "runtime_shutdown",
                                       "collective",
                                       "allocation",
                                       "graph"};

const char *const direction_words[] = {
    NULL, "host_to_device", "device_to_host", "device_to_device", "peer_to_peer", "host_to_host"};

const char *const throttle_words[] = {"power", "heat", "hardware"};

uint32_t words_find(const char *const *words, size_t count, const char *word)
{
    uint32_t index = 0;
    while (index < count && !(words[index] && strcasecmp(words[index], word) == 0))
        index++;
    return index;
}

struct phrase signal_name(uint32_t number)
{
#define NAMED(name) [name] = #name
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGUSR1), NAMED(SIGSEGV),
        NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGXCPU),
        NAMED(SIGXFSZ), NAMED(SIGSYS)};
#undef NAMED
    bool is_named = number < COUNT_OF(names) && names[number];
    return is_named ? phrase_of("%s", names[number]) : phrase_of("signal %u", number);
}
