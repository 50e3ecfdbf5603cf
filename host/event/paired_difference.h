/* How much one of a group exceeds the others, time after time. */
#ifndef EVENT_PAIRED_DIFFERENCE_H
#define EVENT_PAIRED_DIFFERENCE_H

#include "base/macros.h"

struct paired_difference {
    uint64_t count;
    uint64_t above; /* how often */
    double total_ns;
    double squares;
    double others_ns; /* the sum of what it was compared with */
};

void paired_difference_add(struct paired_difference *difference, double ns, double others_ns);
void paired_difference_merge(struct paired_difference *into, const struct paired_difference *from);
/* Whether chance would hardly give it. */
bool paired_difference_is_steady(const struct paired_difference *difference);

#endif
