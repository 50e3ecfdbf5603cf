/* Recognizes the files that gputap writes by their first bytes. */
#include "base/io/file_kind.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/macros.h"

enum { START_BYTES = 2048, END_BYTES = 16384 };

/* A file is of the first kind whose `start` it begins with, and whose `within` comes soon after. */
static const struct {
    const char *start;
    const char *within;
    const char *description;
} kinds[] = {
    [FILE_GTAP] = {"\x89GTAP\r\n\x1a", "", "a .gtap trace"},
    [FILE_CHROME_EXPORT] = {"{", "\"gputap\": {\n    \"base_ns\":", "a Chrome export of gputap's"},
    /* A packet that clears the state of sequence 1, and describes a track. */
    [FILE_PERFETTO_EXPORT] = {"\x0a", "\x50\x01\x68\x01\xe2\x03", "a Perfetto export of gputap's"},
    [FILE_HTML_REPORT] = {"<!doctype html>", "<title>gputap report</title>",
                          "an HTML report of gputap's"},
    [FILE_METRICS] = {"# HELP gputap_", "", "a file of gputap's metrics"},
    [FILE_NCCL_DUMP] = {"[\n{", "", "a dump of NCCL's events"},
    [FILE_PARQUET_EXPORT] = {"PAR1", "", "a Parquet export of gputap's"},
    [FILE_SQLITE_EXPORT] = {"SQLite format 3", "", "an unchanged SQLite export of gputap's"},
};

static bool has_content(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0;
}

size_t file_read_start(const char *path, char *out, size_t size)
{
    gzFile file = has_content(path) ? gzopen(path, "rbe") : NULL;
    if (file)
        gzbuffer(file, (unsigned)size / 2); /* so that it reads no more than is asked for */
    int got = file ? gzread(file, out, (unsigned)size - 1) : 0;
    if (file)
        gzclose(file);
    out[MAX(got, 0)] = '\0';
    return (size_t)MAX(got, 0);
}

/* A Chrome trace may start as a dump does, but a dump has only asynchronous slices, or none. */
static bool is_nccl_dump(const char *start)
{
    return !strcmp(start, "[\n{}]\n") ||
           (strstr(start, "\"cat\": \"") && strstr(start, "\"ph\": \"b\", \"id\": 0, "));
}

/* Parquet's metadata lies at the file's end, and gputap's key is in the last few kilobytes of it.
 */
static bool is_parquet_export(const char *path)
{
    static const char key[] = "gputap.export";
    char end[END_BYTES];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    if (fseek(file, -END_BYTES, SEEK_END) != 0)
        fseek(file, 0, SEEK_SET);
    size_t size = fread(end, 1, sizeof end, file);
    fclose(file);
    return memmem(end, size, key, strlen(key));
}

/* Users add tables of their own to a database, so it must have seen only the export's transaction.
 */
static bool is_sqlite_export(const char *start, size_t size)
{
    enum { CHANGE_COUNTER_AT = 24, APPLICATION_ID_AT = 68 };
    return size >= APPLICATION_ID_AT + 4 && !memcmp(start + APPLICATION_ID_AT, "GTAP", 4) &&
           !memcmp(start + CHANGE_COUNTER_AT, "\0\0\0\1", 4);
}

enum file_kind file_kind_of(const char *path)
{
    if (!has_content(path))
        return FILE_NOTHING;

    char start[START_BYTES];
    size_t size = file_read_start(path, start, sizeof start);
    for (enum file_kind kind = FILE_GTAP; kind < FILE_OTHER; kind++)
        if (!strncmp(start, kinds[kind].start, strlen(kinds[kind].start)) &&
            memmem(start, size, kinds[kind].within, strlen(kinds[kind].within)) &&
            (kind != FILE_NCCL_DUMP || is_nccl_dump(start)) &&
            (kind != FILE_PARQUET_EXPORT || is_parquet_export(path)) &&
            (kind != FILE_SQLITE_EXPORT || is_sqlite_export(start, size)))
            return kind;
    return FILE_OTHER;
}

gt_status file_check_replaceable(const char *path, enum file_kind kind)
{
    enum file_kind found = file_kind_of(path);
    if (found == FILE_NOTHING || found == kind)
        return GT_OK;
    return FAIL(GT_ERROR_INVALID_ARGUMENT,
                "%s is %s%s, so it is not replaced: name another file, or delete it first", path,
                found == FILE_OTHER ? "not " : "",
                kinds[found == FILE_OTHER ? kind : found].description);
}
