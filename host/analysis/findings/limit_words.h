/* The words in which findings and reports speak of roles, waits and estimates. */
#ifndef ANALYSIS_FINDINGS_LIMIT_WORDS_H
#define ANALYSIS_FINDINGS_LIMIT_WORDS_H

#include "analysis/snapshot/snapshot.h"

extern const char *const change_words[GT_CHANGE_LATENCY + 1];
extern const char *const wait_cause_words[GT_WAIT_INPUT + 1];

/* Such as "the 4 consumer lanes", or "the lane that runs load". */
struct phrase phrase_of_role(const struct role_row *role);

/* Such as "load 2x as fast". */
struct phrase phrase_of_change(const struct gt_what_if *what_if);

/* What limits a kernel until that change is made, such as "the depth of the queue at wait_slot". */
struct phrase phrase_of_limit(const char *site, gt_change change);

/* Such as "a free slot, after mma". */
struct phrase phrase_of_cause(const struct gt_wait *wait);

/* Writes the sentences that give the advised change's gain, or say why there is no estimate. */
void describe_prediction(const struct kernel_row *kernel, char *out, size_t out_size);

static inline const char *kernel_name(const struct kernel_row *kernel)
{
    return kernel->time.kernel ? kernel->time.kernel : "the kernel";
}

static inline double percent_of_kernel(const struct kernel_row *kernel, double ns)
{
    return 100 * ns / MAX(kernel->limit.running_ns, 1);
}

#endif
