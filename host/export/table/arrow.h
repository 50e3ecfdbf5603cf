/* The structs of Arrow's C data interface and C stream interface. Their layout is fixed by Arrow's
 * specification, so that no library is needed to produce or consume them. */
#ifndef EXPORT_TABLE_ARROW_H
#define EXPORT_TABLE_ARROW_H

#include <stdint.h>

enum { ARROW_NULLABLE = 2 };

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};

/* Its functions return 0 or an errno. */
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *stream);
    void (*release)(struct ArrowArrayStream *stream);
    void *private_data;
};

/* Releases any of the three, unless that was done already, or a consumer has moved it away. */
#define ARROW_RELEASE(pointer) ((pointer)->release ? (pointer)->release(pointer) : (void)0)

#endif
