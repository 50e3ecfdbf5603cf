/* Helpers for tests that go through the public API and the polling thread. */
#ifndef SUPPORT_LIVE_H
#define SUPPORT_LIVE_H

#include <gputap/gputap.h>
#include <pthread.h>

#include "support/test.h"

#define CONFIG(...) (&(struct gt_config){.size = sizeof(struct gt_config), __VA_ARGS__})
#define CPU_TAP(...)           \
    (&(struct gt_tap_options){ \
        .size = sizeof(struct gt_tap_options), .backend = GT_BACKEND_CPU, __VA_ARGS__})

static gt_snapshot *latest_snapshot;

/* Valid until the next call. */
static inline const gt_snapshot *look(void)
{
    gt_snapshot_free(latest_snapshot);
    assert_ok(gt_snapshot_take(GT_SNAPSHOT_ALL, &latest_snapshot));
    return latest_snapshot;
}

static inline uint64_t count_of(const gt_snapshot *snapshot, const char *name)
{
    const struct gt_statistics *row = gt_snapshot_find(snapshot, name);
    return row ? row->count : 0;
}

static inline void on_threads(int count, void *(*run)(void *), void *argument)
{
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run, argument), 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

#endif
