/* Lists the files that the inputs stand for, and picks each file's reader by its contents. */
#include "job/traces.h"

#include <stdlib.h>
#include <string.h>

#include "gtap/format.h"
#include "import/chrome/reader.h"
#include "import/gputap/reader.h"
#include "job/folder.h"
#include "job/recorded_kernels.h"
#include "job/related.h"
#include "job/runs.h"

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

static gt_status read_json(struct input *input, const struct vector *later_cycles,
                           struct catalog *catalog, struct sink *sink)
{
    gt_status status = input_start_text(input);
    if (status != GT_OK)
        return status;
    return export_recognize(input) ? export_read(input, catalog, sink)
                                   : chrome_read(input, later_cycles, catalog, sink);
}

static gt_status read_path(const char *path, const struct vector *later_cycles,
                           struct catalog *catalog, struct sink *sink)
{
    struct input input;
    gt_status status = input_open(&input, path);
    if (status != GT_OK)
        return status;

    if (input_have(&input, 1) == 0)
        status = input.status != GT_OK ? input.status
                                       : FAIL(GT_ERROR_FORMAT, "%s: the file is empty", path);
    else if (is_gtap(&input))
        status = recorded_kernels_read(&input, catalog, sink);
    else
        status = read_json(&input, later_cycles, catalog, sink);

    input_close(&input);
    return status;
}

gt_status traces_read_file(const char *path, struct catalog *catalog, struct sink *sink)
{
    return read_path(path, &(struct vector){0}, catalog, sink);
}

gt_status traces_read(const struct trace_file *file, struct catalog *catalog, struct sink *sink)
{
    return file->is_skipped ? GT_OK : read_path(file->path, &file->later_cycles, catalog, sink);
}

static gt_status add_file(struct vector *files, const char *path)
{
    struct trace_file *file = vector_push(files, struct trace_file);
    if (file)
        *file = (struct trace_file){.path = strdup(path)};
    files->count -= file && !file->path;
    return file && file->path ? GT_OK : FAIL_NO_MEMORY();
}

static gt_status has_no_trace(const char *folder, size_t length)
{
    return FAIL(GT_ERROR_FORMAT, "%.*s: the folder has no .gtap, .json or .json.gz trace",
                (int)length, folder);
}

gt_status traces_list(const char *input, struct vector *files)
{
    size_t length = folder_length_in(input);
    if (!length)
        return add_file(files, input);

    struct buffer notice = {0};
    size_t before = files->count;
    gt_status status = folder_list(input, files, &notice);
    if (status == GT_OK && files->count == before)
        status = has_no_trace(input, length);
    if (status == GT_OK) {
        struct trace_file *last = vector_at(files, struct trace_file, files->count - 1);
        last->ends_folder = true;
        last->notice = notice.size ? strndup((const char *)notice.bytes, notice.size) : NULL;
    }
    buffer_free(&notice);
    return status;
}

gt_status traces_list_all(const char *const *paths, size_t count, struct vector *files)
{
    gt_status status = GT_OK;
    for (size_t i = 0; i < count && status == GT_OK; i++)
        status = traces_list(paths[i], files);
    if (status != GT_OK || files->count < 2)
        return status;

    struct trace_file *last = vector_at(files, struct trace_file, files->count - 1);
    struct buffer notice = {0};
    buffer_append(&notice, text_or_empty(last->notice), strlen(text_or_empty(last->notice)));
    related_leave_out(files, false, &notice);
    free(last->notice);
    last->notice = notice.size ? strndup((const char *)notice.bytes, notice.size) : NULL;
    buffer_free(&notice);
    return related_join_cycles(files);
}

void traces_free_list(struct vector *files)
{
    vector_each (files, struct trace_file, file) {
        free(file->path);
        free(file->notice);
        vector_free(&file->later_cycles);
    }
    vector_free(files);
}

/* A shell's `*.gtap` easily takes in the files that an earlier run with more ranks has left. */
static void warn_of_named_runs(const struct vector *files)
{
    struct runs runs = {0};
    bool is_whole = true;
    vector_each (files, const struct trace_file, file)
        if (!file->folder_length && text_ends_with(file->path, ".gtap"))
            is_whole = is_whole && runs_add_file(&runs, file, 0);

    size_t count = 0;
    if (is_whole && runs_join(&runs) == GT_OK)
        vector_each (&runs.all, const struct run, run)
            count += run->origin == RUN_RECORDED;
    if (count > 1)
        log_warning("the files named are of %zu runs, and are added together: to read one run, "
                    "name its folder",
                    count);
    runs_free(&runs);
}

void traces_give_notices(const struct vector *files)
{
    vector_each (files, const struct trace_file, file)
        for (const char *line = file->notice, *end; line && (end = strchr(line, '\n'));
             line = end + 1)
            log_warning("%.*s", (int)(end - line), line);
    if (files->count > 1)
        warn_of_named_runs(files);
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
