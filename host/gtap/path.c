/* Opens a trace's path for writing, without destroying a file that the user did not name as one. */
#include "gtap/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io/file_kind.h"
#include "base/text.h"
#include "gtap/peek.h"

enum { MAX_NAMES = 1000 };

/* What came of trying one name. */
enum attempt {
    OPENED,
    FAILED,      /* errno says why */
    MOVED,       /* the file that was there has gone, so the name is worth trying again */
    IN_USE,      /* another process is recording there */
    KEPT,        /* it has a trace that must stay */
    NOT_A_TRACE, /* it has a file of another kind */
};

/* A file as this process left it. */
struct finished {
    int64_t pid;
    uint64_t device;
    uint64_t inode;
    int64_t size;
};

static struct table finished_files;

static struct finished identify(const struct stat *about)
{
    return (struct finished){getpid(), about->st_dev, about->st_ino, about->st_size};
}

void gtap_path_remember(int descriptor)
{
    struct stat about;
    if (fstat(descriptor, &about) == 0) {
        struct finished file = identify(&about);
        table_intern(&finished_files, &file, sizeof file, sizeof file);
    }
}

static bool is_of_run(const struct gtap_author *author, const char *run)
{
    return run && *author->run && strncmp(author->run, run, sizeof author->run - 1) == 0;
}

bool gtap_path_is_of_run(const char *path, const char *run)
{
    struct gtap_author author;
    bool has_ended;
    return gtap_peek(path, &author, &has_ended) == GT_OK && is_of_run(&author, run);
}

void gtap_path_make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static size_t stem_length(const char *path)
{
    return strlen(path) - (text_ends_with(path, ".gtap") ? strlen(".gtap") : 0);
}

/* Moves a trace into GTAP_EARLIER_FOLDER, with the time of its last write in its name. The name is
 * taken by creating it, since not every file system can rename without replacing. */
static bool set_aside(const char *path, const struct stat *about)
{
    char from[PATH_MAX];
    char when[32];
    if (!realpath(path, from))
        return false;
    const char *name = strrchr(from, '/') + 1;
    strftime(when, sizeof when, "%Y%m%d-%H%M%S", gmtime_r(&about->st_mtime, &(struct tm){0}));

    for (int count = 1; count <= MAX_NAMES; count++) {
        char to[PATH_MAX + 128];
        snprintf(to, sizeof to, "%.*s" GTAP_EARLIER_FOLDER "/%.*s.%s-%d.gtap", (int)(name - from),
                 from, (int)stem_length(name), name, when, count);
        gtap_path_make_folders(to);
        int placeholder = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (placeholder < 0 && errno == EEXIST)
            continue;
        if (placeholder < 0)
            return false;

        close(placeholder);
        if (rename(from, to) == 0)
            return true;
        unlink(to);
        return false;
    }
    return false;
}

/* Makes way for this process's trace in a regular file, which it has locked. */
static enum attempt make_way(int descriptor, const char *path, const struct gtap_target *target,
                             uint64_t *reruns)
{
    struct stat about;
    struct stat named;
    if (fstat(descriptor, &about) != 0)
        return FAILED;
    if (stat(path, &named) != 0 || named.st_dev != about.st_dev || named.st_ino != about.st_ino)
        return MOVED;

    struct finished file = identify(&about);
    if (about.st_size == 0 || table_find(&finished_files, &file, sizeof file) != NONE)
        return lseek(descriptor, 0, SEEK_END) >= 0 ? OPENED : FAILED;
    if (file_kind_of(path) != FILE_GTAP)
        return NOT_A_TRACE;

    struct gtap_author author = {0};
    if (gtap_peek(path, &author, &(bool){false}) == GT_OK && is_of_run(&author, target->run))
        return KEPT;

    *reruns = author.reruns + 1;
    if (!target->keeps_earlier && strcmp(path, target->path) == 0)
        return ftruncate(descriptor, 0) == 0 ? OPENED : FAILED;
    return set_aside(path, &about) ? MOVED : KEPT;
}

/* A pipe with no reader fails rather than blocks. */
static enum attempt try_name(const char *path, const struct gtap_target *target, int *descriptor,
                             uint64_t *reruns)
{
    *descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (*descriptor < 0)
        return FAILED;

    struct stat about;
    enum attempt attempt = OPENED;
    if (fstat(*descriptor, &about) == 0 && S_ISREG(about.st_mode))
        attempt = flock(*descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK
                      ? IN_USE
                      : make_way(*descriptor, path, target, reruns);
    if (attempt == OPENED && fcntl(*descriptor, F_SETFL, 0) == 0)
        return OPENED;

    int error = errno;
    close(*descriptor);
    errno = error;
    return attempt == OPENED ? FAILED : attempt;
}

static void explain_name(enum attempt first, const struct gtap_target *target, const char *used)
{
    if (first == NOT_A_TRACE)
        log_warning("%s is not a .gtap trace, so it is not replaced: this process records to %s",
                    target->path, used);
    else if (first == IN_USE && !target->run)
        log_warning("another process is recording to %s, so this one uses %s", target->path, used);
    else if (first == KEPT && !target->run)
        log_warning("the earlier trace %s cannot be moved, so this process records to %s",
                    target->path, used);
}

gt_status gtap_path_open(const struct gtap_target *target, char used[PATH_MAX], int *descriptor,
                         uint64_t *reruns)
{
    if (snprintf(used, PATH_MAX, "%s", target->path) >= (int)PATH_MAX)
        return FAIL(GT_ERROR_SYSTEM, "%.100s...: %s", target->path, strerror(ENAMETOOLONG));
    gtap_path_make_folders(used);

    /* A process id can recur, after an exec or on another host, so a count may be added too. */
    size_t stem = stem_length(target->path);
    enum attempt first = OPENED;
    for (int tries = 0, name = 0; tries < MAX_NAMES; tries++) {
        enum attempt attempt = try_name(used, target, descriptor, reruns);
        if (attempt == FAILED)
            return FAIL(GT_ERROR_SYSTEM, "%s: %s", used, strerror(errno));
        if (attempt == OPENED) {
            explain_name(first, target, used);
            return GT_OK;
        }
        if (attempt == MOVED)
            continue;

        first = name++ ? first : attempt;
        snprintf(used + stem, PATH_MAX - stem, name == 1 ? ".%d.gtap" : ".%d-%d.gtap",
                 (int)getpid(), name);
    }
    return FAIL(GT_ERROR_SYSTEM, "%s: no name like it is free", target->path);
}
