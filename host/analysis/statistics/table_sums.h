/* Sums the spans of a traced loop with SIMD instructions. Their durations form a table, in which a
 * row is one or more iterations of the loop, and a column is one site. */
#ifndef ANALYSIS_STATISTICS_TABLE_SUMS_H
#define ANALYSIS_STATISTICS_TABLE_SUMS_H

#include "event/durations.h"

enum {
    TABLE_MAX_COLUMNS = 32,
    TABLE_BUCKETS = (27 - HISTOGRAM_PAGE_BITS + 1) * HISTOGRAM_PAGE_BUCKETS
};

struct duration_table {
    const uint32_t *ns;         /* a SIMD load may read past the last row of this and `sites` */
    const uint32_t *sites;      /* the site of each duration */
    const char *to_prefetch[2]; /* later input; 4 bytes of each are prefetched per duration */
    size_t rows;
    size_t columns;
    uint64_t *counts;              /* the histograms of all the columns */
    const uint32_t *first_buckets; /* where each column's histogram starts in `counts` */

    uint64_t totals[TABLE_MAX_COLUMNS];
    uint64_t squares[TABLE_MAX_COLUMNS];
    uint32_t mins[TABLE_MAX_COLUMNS];
    uint32_t maxes[TABLE_MAX_COLUMNS];
    uint32_t other_sites[TABLE_MAX_COLUMNS]; /* not 0 for a column with more than one site */
};

/* Returns how many durations this CPU's vectors hold, or 0 if it has neither AVX2 nor AVX-512. */
size_t table_sums_width(void);

/* Fills in the arrays and adds to the counts, using vectors of `width`. If a duration reaches
 * DURATIONS_LIMIT_NS or a column has two sites, it counts nothing and returns false. */
bool table_sum(struct duration_table *table, size_t width);

/* Fills in only the totals, and needs only the rows and the columns. */
void table_sum_totals_only(struct duration_table *table);

#endif
