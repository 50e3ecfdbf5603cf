/* Finds the traces in a folder, and picks each file's reader by its contents. */
#include "job/traces.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "gtap/format.h"
#include "gtap/reader.h"
#include "import/chrome/reader.h"
#include "import/gputap/reader.h"

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

/* Judges by content, since people rename files. Half of the magic must match, as it may be
 * damaged. If only one byte is there to match, the name must end in .gtap as well. */
static bool is_gtap(struct input *input)
{
    size_t size = MIN(input_have(input, strlen(GTAP_MAGIC)), strlen(GTAP_MAGIC));
    size_t matches = 0;
    for (size_t i = 0; i < size; i++)
        matches += input->next[i] == (uint8_t)GTAP_MAGIC[i];
    return 2 * matches >= size && matches + text_ends_with(input->path, ".gtap") >= 2;
}

static gt_status read_json(struct input *input, struct catalog *catalog, struct sink *sink)
{
    gt_status status = input_start_text(input);
    if (status != GT_OK)
        return status;
    return (export_recognize(input) ? export_read : chrome_read)(input, catalog, sink);
}

gt_status traces_read_file(const char *path, struct catalog *catalog, struct sink *sink)
{
    struct input input;
    gt_status status = input_open(&input, path);
    if (status != GT_OK)
        return status;

    if (input_have(&input, 1) == 0)
        status = input.status != GT_OK ? input.status
                                       : FAIL(GT_ERROR_FORMAT, "%s: the file is empty", path);
    else if (is_gtap(&input))
        status = gtap_read(&input, catalog, sink);
    else
        status = read_json(&input, catalog, sink);

    input_close(&input);
    return status;
}

static int looks_like_trace(const struct dirent *entry)
{
    static const char *const endings[] = {".gtap", ".gtap.gz", ".json", ".json.gz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(entry->d_name, endings[i]))
            return entry->d_name[0] != '.';
    return false;
}

static gt_status add_file(struct vector *files, const char *path, size_t folder_length)
{
    struct trace_file *file = vector_push(files, struct trace_file);
    if (file)
        *file = (struct trace_file){.path = strdup(path), .folder_length = folder_length};
    files->count -= file && !file->path;
    return file && file->path ? GT_OK : FAIL_NO_MEMORY();
}

static gt_status has_no_trace(const char *folder, size_t length)
{
    return FAIL(GT_ERROR_FORMAT, "%.*s: the folder has no .gtap, .json or .json.gz trace",
                (int)length, folder);
}

gt_status traces_list(const char *path, struct vector *files)
{
    if (!is_folder(path))
        return add_file(files, path, 0);

    struct dirent **entries;
    int count = scandir(path, &entries, looks_like_trace, versionsort);
    if (count < 0)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));

    gt_status status = GT_OK;
    size_t before = files->count;
    for (int i = 0; i < count; i++) {
        char inside[PATH_MAX];
        snprintf(inside, sizeof inside, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/",
                 entries[i]->d_name);
        free(entries[i]);
        if (status == GT_OK && !is_folder(inside))
            status = add_file(files, inside, strlen(path));
    }
    free((void *)entries);

    if (status != GT_OK || files->count == before)
        return status != GT_OK ? status : has_no_trace(path, strlen(path));
    vector_at(files, struct trace_file, files->count - 1)->ends_folder = true;
    return GT_OK;
}

gt_status traces_list_all(const char *const *paths, size_t count, struct vector *files)
{
    gt_status status = GT_OK;
    for (size_t i = 0; i < count && status == GT_OK; i++)
        status = traces_list(paths[i], files);
    return status;
}

void traces_free_list(struct vector *files)
{
    vector_each (files, struct trace_file, file)
        free(file->path);
    vector_free(files);
}

gt_status traces_accept(struct vector *files, size_t index, gt_status status)
{
    struct trace_file *file = vector_at(files, struct trace_file, index);
    if (!file->folder_length || (status != GT_OK && status != GT_ERROR_UNAVAILABLE))
        return status;
    if (status != GT_OK)
        log_warning("%s; it is left out", gt_last_error());

    bool follows = index > 0 && file[-1].folder_length && !file[-1].ends_folder;
    file->folder_has_trace = status == GT_OK || (follows && file[-1].folder_has_trace);
    return file->ends_folder && !file->folder_has_trace
               ? has_no_trace(file->path, file->folder_length)
               : GT_OK;
}
