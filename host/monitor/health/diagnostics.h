/* The diagnostics: the built-in ones, and the users'. */
#ifndef MONITOR_HEALTH_DIAGNOSTICS_H
#define MONITOR_HEALTH_DIAGNOSTICS_H

#include "monitor/health/lookback.h"

enum { DIAGNOSTICS_BUILT_IN = 5, DIAGNOSTICS_OF_USERS = 32 };

struct evidence {
    const struct gt_state *state;
    const gt_snapshot *snapshot; /* with findings */
    struct lookback_mark then;   /* the window's two ends */
    struct lookback_mark now;
};

/* diagnostics.c */
void diagnostics_run(const struct evidence *evidence,
                     struct gt_diagnostic results[DIAGNOSTICS_BUILT_IN]);
bool diagnostics_is_built_in(const char *name);

/* diagnose_resources.c, diagnose_bottlenecks.c */
void diagnose_resources(const struct evidence *evidence, struct gt_diagnostic *result);
void diagnose_bottlenecks(const struct evidence *evidence, struct gt_diagnostic *result);

/* diagnostic.c. `passed` is the message of one that measured something and did not fail. */
void diagnostic_begin(struct gt_diagnostic *result, const char *name, int64_t now_ns);
void diagnostic_end(struct gt_diagnostic *result, const char *passed);
void diagnostic_failf(struct gt_diagnostic *result, gt_level severity, const char *remedy,
                      const char *format, ...) PRINTF_LIKE(4);

/* user_diagnostics.c. The first returns how many there are, and needs every other lock free. */
size_t user_diagnostics_run(int64_t now_ns, struct gt_diagnostic results[DIAGNOSTICS_OF_USERS]);
bool user_diagnostics_is_inside(void);
void user_diagnostics_forget(void);

#endif
