/* What the categories and names in a PyTorch trace mean. */
#ifndef FORMAT_KINETO_H
#define FORMAT_KINETO_H

#include "event/catalog.h"

/* The site keeps the two pointers. */
struct site kineto_site(const char *category, const char *name);

#endif
