/* Parses the commands of `gputap control`, and names and safely opens the files that carry them. */
#include "gtap/control_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gputap/gputap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum job_command_kind job_command_named(const char *word)
{
    static const char *const words[JOB_COMMAND_KINDS] = {"dump", "pause", "resume", "rate",
                                                         "nccl-mask"};
    enum job_command_kind kind = 0;
    while (kind < JOB_COMMAND_KINDS && text_compare(word, words[kind]) != 0)
        kind++;
    return kind;
}

bool job_command_takes_value(enum job_command_kind kind)
{
    return kind == JOB_COMMAND_RATE || kind == JOB_COMMAND_NCCL_MASK;
}

static bool parse_mask(const char *text, int *mask)
{
    uint64_t number;
    if (!strcmp(text, "all"))
        *mask = GT_NCCL_MASK_ALL;
    else if (!strcmp(text, "initial"))
        *mask = GT_NCCL_MASK_INITIAL;
    else if (text_to_whole(text, &number) && number <= INT_MAX)
        *mask = (int)number;
    else
        return false;
    return true;
}

gt_status job_command_parse(const char *word, const char *value, struct job_command *command)
{
    *command = (struct job_command){.kind = job_command_named(word)};
    value = value ? value : "";

    if (command->kind == JOB_COMMAND_KINDS)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "expected dump, pause, resume, rate or nccl-mask");
    if (command->kind == JOB_COMMAND_RATE &&
        !(text_to_double(value, &command->rate) && command->rate >= 0 && command->rate <= 1))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "the rate is \"%.100s\": expected a number from 0 to 1, such as 0.25", value);
    if (command->kind == JOB_COMMAND_NCCL_MASK && !parse_mask(value, &command->mask))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "the mask is \"%.100s\": expected a whole number, all or initial", value);
    return GT_OK;
}

gt_status control_paths_of(const char *trace, struct control_paths *paths)
{
    char real[PATH_MAX];
    struct stat about;
    if (!realpath(trace, real) || stat(real, &about) != 0)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", trace, strerror(errno));

    char *slash = strrchr(real, '/');
    if (!slash || !S_ISREG(about.st_mode))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s is not a regular file", trace);

    *slash = '\0';
    snprintf(paths->folder, PATH_MAX, "%s/", real);
    snprintf(paths->answer, PATH_MAX, "%s/.%s.answer", real, slash + 1);
    if (snprintf(paths->request, PATH_MAX, "%s/.%s.request", real, slash + 1) >= (int)PATH_MAX)
        return FAIL(GT_ERROR_SYSTEM, "%.100s...: %s", trace, strerror(ENAMETOOLONG));
    return GT_OK;
}

static bool is_private(const struct stat *about)
{
    return S_ISREG(about->st_mode) && about->st_uid == geteuid() && about->st_nlink <= 1 &&
           !(about->st_mode & (S_IWGRP | S_IWOTH));
}

int control_open(const struct control_paths *paths, const char *path, char *text)
{
    /* NFS remembers that a name was absent until its folder is opened again. */
    int folder = open(paths->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        close(folder);

    int file = open(path, O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0) {
        errno = errno == ELOOP || errno == EACCES || errno == EISDIR ? EPERM : errno;
        return -1;
    }

    struct stat about;
    bool trusted = fstat(file, &about) == 0 && is_private(&about);
    ssize_t size = trusted ? pread(file, text, CONTROL_BYTES - 1, 0) : -1;
    if (size >= 0) {
        text[size] = '\0';
        return file;
    }

    close(file);
    errno = trusted ? EIO : EPERM;
    return -1;
}
