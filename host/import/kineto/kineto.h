/* What the categories and names in a PyTorch trace mean. */
#ifndef IMPORT_KINETO_KINETO_H
#define IMPORT_KINETO_KINETO_H

#include "event/catalog.h"

/* Classifies an entry by its category and name. The site points to the two strings. */
struct site kineto_site(const char *category, const char *name, const char *patterns);

bool kineto_is_operator(const char *category);
bool kineto_is_gpu_work(const char *category);

/* Moves a kernel to a communication site of the same name. Returns false, and does not, if its name
 * or the user says that it only computes. */
bool kineto_make_communication(struct catalog *catalog, struct event *kernel);

/* The part that an entry plays in describing a collective or a synchronisation. */
enum kineto_role {
    KINETO_OTHER,
    KINETO_SYNC,
    KINETO_COLLECTIVE, /* a kernel whose name shows communication */
    KINETO_KERNEL,     /* any other */
    KINETO_OPERATOR,
    KINETO_LAUNCH,
    KINETO_RECORD,    /* a collective's call, which in new traces has its metadata */
    KINETO_ANNOTATION /* within that call, with its input's shapes */
};

enum kineto_role kineto_role(const struct site *site);

/* Returns the function of a host span that launches communication, or NULL for any other. */
const char *kineto_function(const struct site *site, const char *patterns);

#endif
