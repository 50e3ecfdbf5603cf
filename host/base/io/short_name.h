/* Shortens the long names of C++ kernels and Python frames, keeping the parts that say most. */
#ifndef BASE_IO_SHORT_NAME_H
#define BASE_IO_SHORT_NAME_H

#include "base/macros.h"

/* Copies as much as fits of a name, less its return type, the usual namespaces and the folders of
 * a Python file's path. */
void name_strip(char *out, size_t out_size, const char *name);

struct short_name {
    char text[104];
};

/* For a sentence. A long name is stripped, and cut with "..." if need be. NULL gives "". */
struct short_name short_name(const char *name);

#endif
