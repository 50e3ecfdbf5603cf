/* Holds kernels back until it is known whether a communication operator launched them. */
#ifndef IMPORT_KINETO_KERNELS_H
#define IMPORT_KINETO_KERNELS_H

#include "event/batcher.h"
#include "import/kineto/collectives.h"

/* All zeros is an empty one. */
struct kineto_kernels {
    struct vector held;
    struct buffer details;
    struct vector operators;
    size_t latest_communication; /* the index + 1 in `operators`, or 0 if there has been none */
};

/* `function` is that of a communication operator, and NULL for any other. */
void kineto_kernels_take_operator(struct kineto_kernels *kernels, const struct event *event,
                                  uint32_t track, const char *function);

/* Takes a kernel whose name does not show communication. Returns whether to release them now. */
bool kineto_kernels_hold(struct kineto_kernels *kernels, const struct event *event, uint32_t track,
                         const struct buffer *details, struct track_batches *batches);

/* Passes the kernels on, and adds those that are communication to the collectives. */
void kineto_kernels_release(struct kineto_kernels *kernels, struct kineto_collectives *collectives,
                            struct track_batches *batches);
void kineto_kernels_free(struct kineto_kernels *kernels);

#endif
