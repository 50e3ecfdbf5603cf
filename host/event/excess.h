/* How much one of a group exceeds the others, time after time. */
#ifndef EVENT_EXCESS_H
#define EVENT_EXCESS_H

#include "base/macros.h"

struct excess {
    uint64_t count;
    uint64_t above; /* how often */
    double total_ns;
    double squares;
    double others_ns; /* the sum of what it was compared with */
};

void excess_add(struct excess *excess, double ns, double others_ns);
void excess_merge(struct excess *into, const struct excess *from);
/* Whether chance would hardly give it. */
bool excess_is_steady(const struct excess *excess);

#endif
