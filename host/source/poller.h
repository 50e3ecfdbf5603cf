/* The polling thread. No other thread touches the sources, the sinks or the catalog, so they need
 * no locks: other threads ask this one to run a function. It makes no GPU call. */
#ifndef SOURCE_POLLER_H
#define SOURCE_POLLER_H

#include "base/thread.h"
#include "event/sink.h"

struct poller {
    struct source *sources;
    /* Called about every POLLER_TICK_NS, after a thorough drain. */
    void (*tick)(struct poller *poller, int64_t now_ns);

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void (*call)(void *argument);
    void *argument;
    bool stopping;
};

#define POLLER_TICK_NS (10 * NS_PER_MS)

gt_status poller_start(struct poller *poller);
void poller_stop(struct poller *poller);

/* Runs `call` on the polling thread after a thorough drain, and waits for it to return. Only one
 * thread may call this at a time. */
void poller_call(struct poller *poller, void (*call)(void *), void *argument);

/* Returns the next sleep, given the last one and the pressure that the last round found. */
int64_t poller_next_sleep_ns(int64_t sleep_ns, enum pressure pressure);

/* Only the polling thread may call these. */
enum pressure poller_drain(struct poller *poller, bool thorough);
void poller_add(struct poller *poller, struct source *source);
void poller_remove(struct poller *poller, struct source *source);

#endif
