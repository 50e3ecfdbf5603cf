/* Writes NCCL's events to a JSON file, each as a pair of Chrome's "b" (begin) and "e" entries. */
#include "export/nccl_dump/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/io/file_kind.h"
#include "export/timeline/export.h"

/* Every entry ends with a comma, so an empty entry closes the array. New entries overwrite this. */
static const char ENDING[] = "{}]\n";

/* Deep enough that the writer keeps an entry on one line. */
enum { ENTRY_DEPTH = 3 };

void nccl_dump_file_open(struct nccl_dump_file *file, const char *path)
{
    *file = (struct nccl_dump_file){.pid = getpid(), .unflushed = true};
    if (file_check_replaceable(path, FILE_NCCL_DUMP) != GT_OK) {
        log_warning("%s", gt_last_error());
        return;
    }

    file->out = fopen(path, "we");
    if (file->out)
        fputs("[\n", file->out);
    else
        log_warning("cannot write %s: %s", path, strerror(errno));
}

static void open_entry(struct json_writer *json, const struct nccl_dump_file *file,
                       const struct nccl_slice *slice, bool begins)
{
    *json = (struct json_writer){.out = file->out, .depth = ENTRY_DEPTH};
    json_open(json, NULL, '{');
    json_string_sized(json, "name", slice->name.next, slice->name.left);
    json_string_sized(json, "cat", slice->category.next, slice->category.left);
    json_string(json, "ph", begins ? "b" : "e");
    json_uint(json, "id", file->slices);
    json_int(json, "pid", file->pid);
    json_int(json, "tid", 1);
    json_microseconds(json, "ts", slice->start_ns + (begins ? 0 : slice->duration_ns));
}

void nccl_dump_file_add(struct nccl_dump_file *file, const struct nccl_slice *slice)
{
    if (!file->out)
        return;

    struct json_writer json;
    open_entry(&json, file, slice, true);
    json_open(&json, "args", '{');
    json_index(&json, "Channel", slice->channel);
    if (slice->bytes)
        json_uint(&json, "Bytes", slice->bytes);
    chrome_write_details(&json, slice->details);
    fputs("}},\n", file->out);

    open_entry(&json, file, slice, false);
    fputs("},\n", file->out);
    file->slices++;
    file->unflushed = true;
}

void nccl_dump_file_flush(struct nccl_dump_file *file)
{
    if (!file->out || !file->unflushed)
        return;

    file->unflushed = false;
    fputs(ENDING, file->out);
    if (fseek(file->out, -(long)strlen(ENDING), SEEK_CUR) != 0 || ferror(file->out)) {
        log_warning("cannot write the NCCL dump, which ends here: %s", strerror(errno));
        fclose(file->out);
        file->out = NULL;
    }
}

void nccl_dump_file_close(struct nccl_dump_file *file)
{
    nccl_dump_file_flush(file);
    if (file->out)
        fclose(file->out);
    file->out = NULL;
}
