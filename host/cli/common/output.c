/* Writes an output file under a temporary name, and renames it once it is complete. */
#include "cli/common/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "job/traces.h"

/* The temporary file that a fatal signal must remove. It is set before the handlers are. */
static char unfinished[sizeof((struct output *)0)->temporary];

static void remove_and_die(int number)
{
    unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, as under nohup, stays so. With SIGXFSZ ignored, the write fails. */
static void remove_on_signals(const char *temporary)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};
    snprintf(unfinished, sizeof unfinished, "%s", temporary);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], remove_and_die) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static ssize_t write_gzip(void *file, const char *bytes, size_t size)
{
    return (ssize_t)gzfwrite(bytes, 1, size, file);
}

static int close_gzip(void *file)
{
    return gzclose(file) == Z_OK ? 0 : EOF;
}

static FILE *open_gzip(const char *path)
{
    gzFile file = gzopen(path, "wb1");
    return file ? fopencookie(file, "w",
                              (cookie_io_functions_t){.write = write_gzip, .close = close_gzip})
                : NULL;
}

gt_status output_open(struct output *output, const char *path, enum file_kind kind)
{
    *output = (struct output){.stream = stdout, .path = path};
    if (!strcmp(path, "-"))
        return GT_OK;

    gt_status status = file_check_replaceable(path, kind);
    if (status != GT_OK)
        return status;

    /* A rename would replace a link, a pipe or a device with a plain file. */
    if (!realpath(path, output->target))
        snprintf(output->target, sizeof output->target, "%s", path);
    struct stat about;
    if (stat(path, &about) != 0 || S_ISREG(about.st_mode)) {
        snprintf(output->temporary, sizeof output->temporary, "%s.%d.part", output->target,
                 (int)getpid());
        /* One left by a killed process could be a link, which writing would follow. */
        unlink(output->temporary);
        remove_on_signals(output->temporary);
    }

    const char *written = *output->temporary ? output->temporary : path;
    output->stream = text_ends_with(path, ".gz") ? open_gzip(written) : fopen(written, "w");
    return output->stream ? GT_OK : FAIL(GT_ERROR_SYSTEM, "%s: %s", path, strerror(errno));
}

gt_status output_spare_inputs(const char *path, const char *const *inputs, size_t input_count)
{
    struct stat replaced;
    if (!strcmp(path, "-") || stat(path, &replaced) != 0 || !S_ISREG(replaced.st_mode))
        return GT_OK;

    struct vector files = {0};
    gt_status status = traces_list_all(inputs, input_count, &files);
    vector_each (&files, const struct trace_file, file) {
        struct stat input;
        if (stat(file->path, &input) == 0 && input.st_dev == replaced.st_dev &&
            input.st_ino == replaced.st_ino)
            status =
                FAIL(GT_ERROR_INVALID_ARGUMENT, "%s is an input, and is not overwritten", path);
    }
    traces_free_list(&files);
    return status;
}

gt_status output_close(struct output *output, gt_status status)
{
    bool written = !ferror(output->stream);
    written = fclose(output->stream) == 0 && written;
    if (status == GT_OK &&
        (!written || (*output->temporary && rename(output->temporary, output->target) != 0)))
        status = FAIL(GT_ERROR_SYSTEM, "%s: %s", output->path, strerror(errno));

    if (status != GT_OK && *output->temporary)
        unlink(output->temporary);
    return status;
}
