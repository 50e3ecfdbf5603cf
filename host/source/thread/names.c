/* Keeps the names that a program gives its threads. */
#include <stdio.h>
#include <string.h>

#include "base/thread.h"
#include "source/thread/ring.h"

/* Thread ids are handed out in order, so two live threads rarely share a slot. */
enum { SLOTS = 4096 };

pthread_mutex_t thread_names_lock = PTHREAD_MUTEX_INITIALIZER;

static struct slot {
    int64_t thread_id;
    uint32_t changes; /* atomic */
    char name[THREAD_NAME_BYTES];
} slots[SLOTS];

static struct slot *slot_of(int64_t thread_id)
{
    return &slots[(uint64_t)thread_id % SLOTS];
}

void thread_name_set(int64_t thread_id, const char *name)
{
    struct slot *slot = slot_of(thread_id);

    /* A signal's handler may wait for the polling thread, which needs the lock. */
    sigset_t before = signals_block_all();
    pthread_mutex_lock(&thread_names_lock);
    slot->thread_id = thread_id;
    snprintf(slot->name, sizeof slot->name, "%s", name);
    __atomic_fetch_add(&slot->changes, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&thread_names_lock);
    signals_restore(&before);
}

bool thread_name_find(int64_t thread_id, char name[THREAD_NAME_BYTES])
{
    const struct slot *slot = slot_of(thread_id);
    if (!thread_name_changes(thread_id))
        return false;

    pthread_mutex_lock(&thread_names_lock);
    bool found = slot->thread_id == thread_id;
    memcpy(name, slot->name, sizeof slot->name);
    pthread_mutex_unlock(&thread_names_lock);
    return found;
}

uint32_t thread_name_changes(int64_t thread_id)
{
    return __atomic_load_n(&slot_of(thread_id)->changes, __ATOMIC_RELAXED);
}
