/* Reads what has been added to a growing .gtap file, and notices when another has replaced it. */
#include "gtap/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum { PIECE_BYTES = 256 << 10 };

void gtap_follower_free(struct gtap_follower *follower)
{
    gtap_reader_free(follower->reader);
    buffer_free(&follower->waiting);
    follower->reader = NULL;
    follower->has_begun = false;
    follower->size = follower->read_bytes = 0;
}

static bool read_tail(const struct gtap_follower *follower, int file, uint8_t *tail)
{
    size_t size = MIN(follower->read_bytes, FOLLOWER_TAIL_BYTES);
    memset(tail, 0, FOLLOWER_TAIL_BYTES);
    return pread(file, tail, size, (off_t)(follower->read_bytes - size)) == (ssize_t)size;
}

/* A new run empties the same inode and may soon outgrow the old size, so the bytes are compared. */
static bool is_same_trace(const struct gtap_follower *follower, int file, const struct stat *about)
{
    uint8_t tail[FOLLOWER_TAIL_BYTES];
    return about->st_ino == follower->inode && read_tail(follower, file, tail) &&
           !memcmp(tail, follower->tail, sizeof tail);
}

static void start_again(struct gtap_follower *follower)
{
    bool had_read = follower->read_bytes > 0;
    gtap_follower_free(follower);
    if (had_read && follower->restart)
        follower->restart(follower);
}

static gt_status read_piece(struct gtap_follower *follower, int file, size_t max_bytes)
{
    struct buffer *waiting = &follower->waiting;
    size_t wanted = MIN(follower->size - follower->read_bytes, max_bytes);
    uint8_t *room = buffer_reserve(waiting, wanted);
    if (!follower->reader)
        follower->reader = gtap_reader_new(follower->catalog, follower->sink, follower->process);
    if (!room || !follower->reader)
        return FAIL_NO_MEMORY();

    ssize_t got = pread(file, room, wanted, (off_t)follower->read_bytes);
    if (got < 0)
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", follower->path, strerror(errno));
    if (got == 0)
        follower->size = follower->read_bytes;
    follower->read_bytes += (size_t)got;
    read_tail(follower, file, follower->tail);

    struct input input = {
        .path = follower->path, .next = waiting->bytes, .end = room + got, .ended = true};
    gt_status status = gtap_reader_take(follower->reader, &input, &follower->has_begun);
    waiting->size = (size_t)(input.end - input.next);
    memmove(waiting->bytes, input.next, waiting->size);
    if (status != GT_OK)
        start_again(follower);
    return status;
}

static gt_status open_trace(struct gtap_follower *follower, int *file)
{
    struct stat about;
    *file = open(follower->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*file < 0 || fstat(*file, &about) != 0) {
        int error = errno;
        if (error == ENOENT)
            start_again(follower);
        return FAIL(GT_ERROR_SYSTEM, "%s: %s", follower->path, strerror(error));
    }
    if (!S_ISREG(about.st_mode))
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s is not a regular file", follower->path);

    if (!is_same_trace(follower, *file, &about))
        start_again(follower);
    follower->inode = about.st_ino;
    follower->size = MAX((uint64_t)about.st_size, follower->read_bytes);
    follower->modified_ns = about.st_mtim.tv_sec * NS_PER_S + about.st_mtim.tv_nsec;
    return GT_OK;
}

gt_status gtap_follow(struct gtap_follower *follower, int64_t until_ns)
{
    int file;
    gt_status status = open_trace(follower, &file);
    while (status == GT_OK && follower->read_bytes < follower->size) {
        status = read_piece(follower, file, PIECE_BYTES);
        if (clock_now_ns() > until_ns)
            break;
    }
    if (file >= 0)
        close(file);
    return status;
}
