/* Tells gputap's own kinds of file from all others, so that none replaces a file of another kind.
 */
#ifndef BASE_IO_FILE_KIND_H
#define BASE_IO_FILE_KIND_H

#include "base/status.h"

enum file_kind {
    FILE_NOTHING, /* it is absent or empty, or is a pipe, a device or a folder */
    FILE_GTAP,
    FILE_CHROME_EXPORT,
    FILE_PERFETTO_EXPORT,
    FILE_HTML_REPORT,
    FILE_METRICS,
    FILE_NCCL_DUMP,
    FILE_PARQUET_EXPORT,
    FILE_SQLITE_EXPORT,
    FILE_OTHER
};

/* Reads the first bytes of a regular file, which may be gzipped, and ends them with a zero. Returns
 * how many there are, which is less than `size`. Any other file gives none, and is not opened. */
size_t file_read_start(const char *path, char *out, size_t size);

/* Judges by content, since people rename files. A file that cannot be read is FILE_OTHER. */
enum file_kind file_kind_of(const char *path);

/* Fails, with the reason, unless writing a file of this kind there would lose no other kind. */
gt_status file_check_replaceable(const char *path, enum file_kind kind);

#endif
