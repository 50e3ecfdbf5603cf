/* Reads each thread's times from /proc/self/task/TID/schedstat. */
#include "system/scheduler.h"

#include <dirent.h>
#include <stdio.h>

#include "system/file.h"

#define TASKS "/proc/self/task"

struct thread {
    int64_t id; /* the key */
    struct cpu_times times;
    bool is_ours;
};

static const char *text_of_thread(struct buffer *space, int64_t id, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "%lld/%s", (long long)id, file);
    return system_file_text(space, TASKS, path);
}

/* This library's threads wake often, so their waits would drown those of a program that sleeps. */
static bool is_ours(struct buffer *space, int64_t id)
{
    static const char prefix[] = "gputap-";
    return !strncmp(text_of_thread(space, id, "comm"), prefix, strlen(prefix));
}

static bool read_thread(struct buffer *space, const char *name, struct thread *thread)
{
    thread->id = system_text_number(&name);
    if (thread->id < 0)
        return false;

    const char *text = text_of_thread(space, thread->id, "schedstat");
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
        thread.is_ours = known ? known->is_ours : is_ours(&space, thread.id);
        *kept = thread;
        if (thread.is_ours)
            continue;

        struct cpu_times before = known ? known->times : (struct cpu_times){0};
        sums.running_ns += increase(before.running_ns, thread.times.running_ns);
        sums.waiting_ns += increase(before.waiting_ns, thread.times.waiting_ns);
    }
    closedir(folder);
    buffer_free(&space);

    table_free(threads);
    *threads = alive;
    return sums;
}
