/* What the categories and names in a PyTorch trace mean. */
#ifndef IMPORT_KINETO_KINETO_H
#define IMPORT_KINETO_KINETO_H

#include "event/catalog.h"

/* Classifies an entry by its category and name. The site points to the two strings. */
struct site kineto_site(const char *category, const char *name);

/* The part that an entry plays in describing a collective or a synchronisation. */
enum kineto_role {
    KINETO_OTHER,
    KINETO_SYNC,
    KINETO_COLLECTIVE, /* a kernel of NCCL or RCCL */
    KINETO_LAUNCH,
    KINETO_RECORD,    /* a collective's call, which in new traces has its metadata */
    KINETO_ANNOTATION /* within that call, with its input's shapes */
};

enum kineto_role kineto_role(const struct site *site);

#endif
