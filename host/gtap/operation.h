/* The fields of an operation in a .gtap item, written and read. */
#ifndef GTAP_OPERATION_H
#define GTAP_OPERATION_H

#include "base/buffer.h"
#include "event/catalog.h"
#include "event/operation.h"

/* Its site, member and parts' sites go in as they are, and so come out as the file's numbers. */
void gtap_put_operation(struct buffer *out, const struct operation *operation);

/* `parts` holds them until the next call. */
struct operation gtap_get_operation(struct reader *in, struct catalog *catalog,
                                    struct vector *parts);

#endif
