/* The sums of operations that a trimmed trace holds in their place. */
#ifndef GTAP_SUMS_H
#define GTAP_SUMS_H

#include "event/catalog.h"
#include "event/operation_sums.h"

void gtap_put_sums(struct buffer *out, const struct operation_sums *sums);

/* Its member and site are still the file's numbers. */
struct operation_sums gtap_get_sums(struct reader *in, struct catalog *catalog);

#endif
