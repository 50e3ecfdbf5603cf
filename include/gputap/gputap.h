/* gputap on the host: starting it, and opening taps for kernels to write to.
 *
 * Every function may be called from any thread. Option structs start with their own size, so that
 * they can grow, and a field left at zero means the default. */
#ifndef GPUTAP_GPUTAP_H
#define GPUTAP_GPUTAP_H

#include "host/analysis.h"
#include "host/collective.h"
#include "host/health.h"
#include "host/monitor.h"
#include "host/snapshot.h"
#include "host/span.h"
#include "host/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For fields in which 0 is a real value as well as the mark of the default. */
#define GT_INDEX(number) ((number) + 1u)
#define GT_SAMPLE_NONE (-1.0)

typedef enum gt_switch { GT_SWITCH_DEFAULT = 0, GT_ON = 1, GT_OFF = 2 } gt_switch;

typedef enum gt_when_full {
    GT_WHEN_FULL_DEFAULT = 0,
    GT_WHEN_FULL_DROP = 1,
    GT_WHEN_FULL_WAIT = 2
} gt_when_full;

/* docs/configuration.md describes each field. The JSON file overrides these, and GPUTAP_*
 * variables override both. */
struct gt_config {
    size_t size;
    const char *config;
    const char *trace;
    const char *categories;
    double sample_rate; /* GT_SAMPLE_NONE keeps no span */
    uint64_t sample_budget;
    uint64_t trace_limit_bytes;
    uint64_t host_ring_bytes;
    uint64_t lanes;
    uint64_t lane_records;
    uint64_t wait_timeout_ms;
    uint64_t rank; /* GT_INDEX(rank) */
    gt_switch enable;
    gt_switch keep_outliers;
    gt_level level;
    gt_backend backend;
    gt_when_full when_full;
    uint32_t reserved;
    const char *thresholds;
    const char *sources;
    const char *run;
    uint64_t hang_timeout_ms;
    gt_switch monitor;
    uint32_t reserved_too;
    uint64_t state_interval_ms;
    uint64_t diagnostic_interval_ms;
    uint64_t heartbeat_timeout_ms;
    gt_level log_level;
    gt_log_echo log_echo;
    const char *metrics;
    uint64_t metrics_interval_ms;
    uint64_t poll_threads;
};

/* Counted: the first gt_init's configuration holds, and the last gt_shutdown ends the trace.
 * `config` may be NULL. Shutting down closes open taps, and never waits for a device. */
GT_API gt_status gt_init(const struct gt_config *config);
GT_API gt_status gt_shutdown(void);

/* Pauses and resumes tracing. Whatever was written before the call is treated as it was then. */
GT_API gt_status gt_disable(void);
GT_API gt_status gt_enable(void);

/* The share of events kept on the trace's timeline from now on, 0 to 1. */
GT_API gt_status gt_set_sample_rate(double rate);

/* The events that NCCL reports from now on, as in NCCL_PROFILE_EVENT_MASK. It fails with
 * GT_ERROR_UNAVAILABLE while no communicator is traced. */
enum { GT_NCCL_MASK_ALL = -1, GT_NCCL_MASK_INITIAL = -2 };
GT_API gt_status gt_set_nccl_mask(int mask);

/* Has each lane's open spans and last records written to the trace, as the watchdog does at a
 * hang. It does not wait for the file. `reason` may be NULL. */
GT_API gt_status gt_dump(const char *reason);

/* Forgets the live statistics and losses so far. The trace file keeps them. */
GT_API gt_status gt_clear(void);

/* Drains what has arrived, and returns once it is in the trace file. */
GT_API gt_status gt_flush(void);

typedef struct gt_tap gt_tap;

/* Zero fields fall back on the configuration, and then on what fits the device. */
struct gt_tap_options {
    size_t size;
    gt_backend backend;
    uint32_t lanes;
    const char *const *site_names; /* copied, like the other arrays */
    uint32_t site_count;
    gt_when_full when_full;
    const gt_site_class *site_classes; /* site_count of them; NULL: all are work */
    const char *const *role_names;
    uint32_t role_count;
    uint32_t device;       /* GT_INDEX(ordinal); by default the current device */
    uint32_t lane_records; /* a power of two, 64 or more */
    uint32_t wait_timeout_ms;
};

/* May wait for the device: call it before the launch or graph capture. `options` may be NULL.
 * On failure *tap is NULL, which the three calls below accept. */
GT_API gt_status gt_tap_open(const struct gt_tap_options *options, gt_tap **tap);

/* The kernel's argument. */
GT_API gt_device gt_tap_device(const gt_tap *tap);

/* Drains what has arrived, and stops listening. A kernel that still runs is unharmed. A later tap
 * with the same options may take over the memory, as docs/instrumenting.md describes. */
GT_API gt_status gt_tap_close(gt_tap *tap);

/* Closes the tap and frees its memory, which may wait for the device. No kernel or graph may use
 * its gt_device afterwards. */
GT_API gt_status gt_tap_free(gt_tap *tap);

/* Gives the process's own tap on a device, which is GT_INDEX(ordinal), or 0 for the current one.
 * The first call opens it, and may wait for the device, but is safe during a graph's capture. Under
 * `gputap run` it needs no gt_init. If nothing is tracing, it succeeds with an inert handle. */
GT_API gt_status gt_tap_default(gt_backend backend, uint32_t device, gt_device *handle);

struct gt_site_options {
    size_t size;
    const char *name; /* copied, like the file */
    const char *file;
    uint32_t line;
    gt_site_class site_class;
    uint64_t bytes; /* that each span moves */
    uint64_t flops; /* the floating-point operations of each span */
};

/* For code that generates kernels. These give the number that stands for a site or a role on every
 * tap of this process, and the same number for the same options. They need no gt_init. */
GT_API gt_status gt_register_site(const struct gt_site_options *options, uint32_t *number);
GT_API gt_status gt_register_role(const char *name, uint32_t *number);

#ifdef __cplusplus
}
#endif

#endif
