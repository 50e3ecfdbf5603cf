/* Measures how much longer one of a group takes than the others, over repeated comparisons. */
#ifndef EVENT_PAIRED_DIFFERENCE_H
#define EVENT_PAIRED_DIFFERENCE_H

#include "base/macros.h"

struct paired_difference {
    uint64_t count;
    uint64_t above; /* how many of the differences were above 0 */
    double total_ns;
    double squares;
    double others_ns; /* the sum of what it was compared with */
};

void paired_difference_add(struct paired_difference *difference, double ns, double others_ns);
void paired_difference_merge(struct paired_difference *into, const struct paired_difference *from);
/* Whether the difference is positive so consistently that chance would hardly give it. */
bool paired_difference_is_steady(const struct paired_difference *difference);

#endif
