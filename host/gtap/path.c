/* Opens a trace's path for writing, without destroying a recording that is in use or just made. */
#include "gtap/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "gtap/reader.h"

enum { MAX_NAMES = 1000 };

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

bool gtap_path_is_of_run(const char *path, const char *run)
{
    struct gtap_author author;
    bool has_ended;
    return gtap_peek(path, &author, &has_ended) == GT_OK && *author.run &&
           strncmp(author.run, run, sizeof author.run - 1) == 0;
}

/* Empties the file, or seeks to its end if this process wrote it. Fails for another of this run. */
static bool find_start(int descriptor, const struct stat *about, const char *path, const char *run)
{
    struct finished file = identify(about);
    if (table_find(&finished_files, &file, sizeof file) != NONE)
        return lseek(descriptor, 0, SEEK_END) >= 0;

    if (run && gtap_path_is_of_run(path, run)) {
        errno = EWOULDBLOCK;
        return false;
    }
    return ftruncate(descriptor, 0) == 0;
}

void gtap_path_make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* Truncates only once the lock is held. A pipe with no reader fails rather than blocks. */
static int open_unshared(const char *path, const char *run)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return -1;

    struct stat about;
    bool regular = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode);
    bool taken = regular && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (taken || (regular && !find_start(descriptor, &about, path, run)) ||
        fcntl(descriptor, F_SETFL, 0) != 0) {
        int error = errno;
        close(descriptor);
        errno = error;
        return -1;
    }
    return descriptor;
}

gt_status gtap_path_open(const char *path, const char *run, char used[PATH_MAX], int *descriptor)
{
    if (snprintf(used, PATH_MAX, "%s", path) >= (int)PATH_MAX)
        return FAIL(GT_ERROR_SYSTEM, "%.100s...: %s", path, strerror(ENAMETOOLONG));

    gtap_path_make_folders(used);
    *descriptor = open_unshared(path, run);

    /* A process id can recur, after an exec or on another host, so a count may be added too. */
    size_t stem = strlen(path) - (text_ends_with(path, ".gtap") ? strlen(".gtap") : 0);
    for (int name = 1; *descriptor < 0 && errno == EWOULDBLOCK && name <= MAX_NAMES; name++) {
        snprintf(used + stem, PATH_MAX - stem, name == 1 ? ".%d.gtap" : ".%d-%d.gtap",
                 (int)getpid(), name);
        *descriptor = open_unshared(used, run);
        if (*descriptor >= 0 && !run)
            log_warning("another process is recording to %s, so this one uses %s", path, used);
    }
    return *descriptor < 0 ? FAIL(GT_ERROR_SYSTEM, "%s: %s", used, strerror(errno)) : GT_OK;
}
