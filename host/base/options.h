/* Copies the public option structs, which grow from release to release. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/status.h"

/* Copies a caller's option struct, which starts with its size, into one of this version's size.
 * NULL gives all zeros. */
gt_status options_copy(void *copy, size_t copy_size, const void *options, const char *type_name);

#endif
