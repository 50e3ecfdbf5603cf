/* Reads each thread's times from /proc/self/task/TID/schedstat. */
#include "system/scheduler.h"

#include <dirent.h>
#include <stdio.h>

#include "system/file.h"

#define TASKS "/proc/self/task"

struct thread {
    int64_t id; /* the key */
    struct cpu_times times;
};

static bool read_thread(struct buffer *space, const char *name, struct thread *thread)
{
    char path[64];
    thread->id = system_text_number(&name);
    if (thread->id < 0)
        return false;

    snprintf(path, sizeof path, "%lld/schedstat", (long long)thread->id);
    const char *text = system_file_text(space, TASKS, path);
    int64_t running_ns = system_text_number(&text);
    int64_t waiting_ns = system_text_number(&text);
    thread->times = (struct cpu_times){(uint64_t)running_ns, (uint64_t)waiting_ns};
    return running_ns >= 0 && waiting_ns >= 0;
}

/* A time that went back is that of a new thread, which has been given an old one's id. */
static uint64_t increase(uint64_t before, uint64_t now)
{
    return now >= before ? now - before : now;
}

struct cpu_times scheduler_read(struct table *threads)
{
    struct cpu_times sums = {0};
    DIR *folder = opendir(TASKS);
    if (!folder)
        return sums;

    struct table alive = {0};
    struct buffer space = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct thread thread;
        struct thread *kept = read_thread(&space, entry->d_name, &thread)
                                  ? table_put(&alive, &thread.id, struct thread)
                                  : NULL;
        if (!kept)
            continue;

        const struct thread *known = table_get(threads, &thread.id);
        struct cpu_times before = known ? known->times : (struct cpu_times){0};
        sums.running_ns += increase(before.running_ns, thread.times.running_ns);
        sums.waiting_ns += increase(before.waiting_ns, thread.times.waiting_ns);
        *kept = thread;
    }
    closedir(folder);
    buffer_free(&space);

    table_free(threads);
    *threads = alive;
    return sums;
}
