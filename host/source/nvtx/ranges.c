/* Keeps NVTX's open ranges: pushed ones on a stack for each thread and domain, others by id. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/id_map.h"
#include "base/status.h"
#include "source/nvtx/nvtx.h"
#include "source/thread/ring.h"

enum { MAX_DEPTH = 1024, MAX_STARTED = 1 << 16 };

struct stack {
    struct vector spans; /* gt_span: the outermost ranges, up to MAX_DEPTH */
    int depth;
};

/* Holds each thread's vector of stacks, by domain. */
static pthread_key_t stacks_key;
static bool has_key;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_map started; /* gt_span */
static size_t started_count;  /* atomic */
static uint64_t last_id;      /* atomic */

static void count_dropped(void)
{
    struct host_ring *ring = host_get_state() == HOST_ON ? host_ring_mine() : NULL;
    if (ring)
        host_ring_count(&ring->dropped);
}

static struct stack *stack_of(uint32_t domain)
{
    struct vector *stacks = has_key ? pthread_getspecific(stacks_key) : NULL;
    if (UNLIKELY(!stacks) && has_key && (stacks = calloc(1, sizeof *stacks)) &&
        pthread_setspecific(stacks_key, stacks) != 0) {
        free(stacks);
        return NULL;
    }
    return stacks ? vector_reach(stacks, struct stack, domain) : NULL;
}

int nvtx_push(const struct nvtx_domain *domain, const struct nvtx_event *event)
{
    struct stack *stack = stack_of(domain->number);
    if (!stack || stack->depth == INT_MAX)
        return -1;

    bool fits = stack->depth < MAX_DEPTH && stack->spans.count == (size_t)stack->depth;
    gt_span *span = fits ? vector_push(&stack->spans, gt_span) : NULL;
    if (span)
        *span = nvtx_begin(domain, event);
    else
        count_dropped();
    return stack->depth++;
}

int nvtx_pop(uint32_t domain)
{
    struct stack *stack = stack_of(domain);
    if (!stack || stack->depth == 0)
        return -1;

    if (stack->spans.count == (size_t)stack->depth)
        gt_span_end(*vector_at(&stack->spans, gt_span, --stack->spans.count));
    return --stack->depth;
}

/* Ends the thread's ranges: no other thread can pop them, and left open they look like a hang. */
static void thread_exits(void *value)
{
    struct vector *stacks = value;
    vector_each (stacks, struct stack, stack) {
        while (stack->spans.count) {
            gt_span span = *vector_at(&stack->spans, gt_span, --stack->spans.count);
            gt_span_set_string(span, "ended_by", "thread exit");
            gt_span_end(span);
        }
        vector_free(&stack->spans);
    }
    vector_free(stacks);
    free(stacks);
}

uint64_t nvtx_start(const struct nvtx_domain *domain, const struct nvtx_event *event)
{
    uint64_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    bool fits = __atomic_load_n(&started_count, __ATOMIC_RELAXED) < MAX_STARTED;
    gt_span *span = fits ? malloc(sizeof *span) : NULL;
    if (!span) {
        LOG_WARNING_ONCE("%d NVTX ranges were started and not ended: more are dropped",
                         MAX_STARTED);
        count_dropped();
        return id;
    }

    *span = nvtx_begin(domain, event);
    pthread_mutex_lock(&lock);
    bool kept = span->site && id_map_add(&started, id, span);
    __atomic_store_n(&started_count, started.count, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);

    if (!kept)
        free(span);
    return id;
}

void nvtx_end(uint64_t id)
{
    pthread_mutex_lock(&lock);
    gt_span *span = id ? id_map_take(&started, id) : NULL;
    __atomic_store_n(&started_count, started.count, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);

    if (span)
        gt_span_end(*span);
    free(span);
}

/* The parent records the open ranges, so the child keeps only their depths. Another thread may have
 * been changing the table at the fork, so it is not freed. */
static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    started = (struct id_map){0};
    started_count = 0;

    struct vector *stacks = has_key ? pthread_getspecific(stacks_key) : NULL;
    if (!stacks)
        return;
    vector_each (stacks, struct stack, stack)
        vector_each (&stack->spans, gt_span, span)
            *span = (gt_span){0};
}

void nvtx_ranges_start(void)
{
    has_key = pthread_key_create(&stacks_key, thread_exits) == 0;
    pthread_atfork(NULL, NULL, in_child);
}
