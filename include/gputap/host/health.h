/* The job's health: states of its ranks and machine, and diagnostics that judge them.
 * docs/monitor.md describes the figures. One that was not measured is -1.
 *
 * With tracing or the monitor off, every call succeeds and nothing is measured. */
#ifndef GPUTAP_HOST_HEALTH_H
#define GPUTAP_HOST_HEALTH_H

#include <stdio.h>

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GT_STATE_RANKS = 64,
    GT_STATE_GPUS = 16,
    GT_STATE_OPERATIONS = 8,
    GT_STATE_ERRORS = 5,
    GT_DIAGNOSTIC_DATA = 16
};

struct gt_rank_list {
    int64_t count;
    int32_t ranks[GT_STATE_RANKS]; /* the lowest */
};

struct gt_group_state {
    int64_t rank;
    int64_t size;
    const char *backend; /* or NULL */
    int64_t active;
    struct gt_rank_list finished;
    struct gt_rank_list failed;
    struct gt_rank_list missing;
};

struct gt_communication_state {
    int64_t pending;
    int64_t completed;
    int64_t failed;
    int64_t last_success_age_ns;
    int64_t latency_ns;
    double bytes_per_second;
};

struct gt_machine_state {
    int64_t interval_ns; /* that the rates cover */
    double cpu_share;
    double cpu_cores;
    double process_cores;
    double memory_share;
    double memory_pressure_share;
    int64_t memory_used_bytes;
    int64_t memory_limit_bytes;
    int64_t resident_bytes;
    double received_bytes_per_second;
    double sent_bytes_per_second;
    double read_bytes_per_second;
    double written_bytes_per_second;
};

enum { GT_THROTTLED_BY_POWER = 1, GT_THROTTLED_BY_HEAT = 2, GT_THROTTLED_BY_HARDWARE = 4 };

struct gt_gpu_state {
    char name[96];
    char id[96];
    double used_share;
    int64_t memory_used_bytes;
    int64_t memory_total_bytes;
    int64_t clock_mhz;
    int64_t memory_clock_mhz;
    int64_t temperature_celsius;
    int64_t throttled_by; /* bits */
    int64_t ecc_corrected;
    int64_t ecc_uncorrected;
};

struct gt_aged_text {
    char text[200];
    int64_t age_ns;
};

/* It may gain fields at its end. */
struct gt_state {
    int64_t time_ns; /* on CLOCK_MONOTONIC */
    struct gt_group_state group;
    struct gt_communication_state communication;
    struct gt_machine_state machine;
    size_t gpu_count;
    struct gt_gpu_state gpus[GT_STATE_GPUS];
    bool persistent_kernel;
    size_t operation_count;                              /* all that are active */
    struct gt_aged_text operations[GT_STATE_OPERATIONS]; /* the oldest */
    size_t error_count;
    struct gt_aged_text errors[GT_STATE_ERRORS]; /* the newest first */
};

/* It may gain fields at its end. */
struct gt_diagnostic {
    char name[64];
    int64_t time_ns;
    bool passed;
    bool measured; /* false if there was nothing to judge */
    gt_level severity;
    char message[512];
    char remedy[512];
    size_t data_count;
    struct gt_datum {
        char key[48];
        double value;
    } data[GT_DIAGNOSTIC_DATA];
};

/* A copy of all that the monitor keeps. It never changes, and outlives gt_shutdown. */
typedef struct gt_health gt_health;

/* What to do first. Diagnosing takes a state too. */
enum { GT_HEALTH_STATE = 1, GT_HEALTH_DIAGNOSE = 2 };

GT_API gt_status gt_health_take(unsigned first, gt_health **health);
GT_API void gt_health_free(gt_health *health);

/* The newest first, and NULL past the last. */
GT_API const struct gt_state *gt_health_state(const gt_health *health, size_t index);
GT_API const struct gt_diagnostic *gt_health_diagnostic(const gt_health *health, size_t index);

/* The latest result of that name, or NULL; and how many of the latest round are failures. */
GT_API const struct gt_diagnostic *gt_health_find(const gt_health *health, const char *name);
GT_API size_t gt_health_failing(const gt_health *health);

GT_API gt_status gt_health_write_text(const gt_health *health, FILE *out);
GT_API gt_status gt_health_write_json(const gt_health *health, FILE *out);

/* Forgets the states, results, log, histories, baselines, alerts and counters so far. The trace
 * file keeps them. */
GT_API gt_status gt_health_clear(void);

struct gt_diagnostic_options {
    size_t size;
    const char *name; /* copied; under 64 bytes */

    /* The result starts as passed. It may call anything but what diagnoses, adds or removes. */
    void (*run)(struct gt_diagnostic *result, void *context);
    void *context;
};

/* It stays until it is removed, across gt_shutdown. Removing waits for it to return. */
GT_API gt_status gt_diagnostic_add(const struct gt_diagnostic_options *options);
GT_API gt_status gt_diagnostic_remove(const char *name);

/* For `run`. Failures add up: the texts are joined, and the worst severity holds, a warning at
 * least. The texts may be NULL, and what does not fit is cut. */
GT_API void gt_diagnostic_set(struct gt_diagnostic *result, const char *key, double value);
GT_API void gt_diagnostic_fail(struct gt_diagnostic *result, gt_level severity, const char *message,
                               const char *remedy);

#ifdef __cplusplus
}
#endif

#endif
