/* Chooses which of NCCL's events go into the dump, and queues them for its writing thread. */
#include "export/nccl_dump/nccl_dump.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "event/details.h"
#include "export/nccl_dump/file.h"

enum { MAX_WAITING_BYTES = 64 << 20 };

static const int64_t STALL_NS = 5 * NS_PER_S;
static const int64_t REST_NS = 50 * NS_PER_MS;

/* NCCL_PROFILE_<pool>_POOL_SIZE limits the events that are kept of each of these. A pool is named
 * after its events' category, except for the proxy's two. */
static const char *const pools[] = {"PROXY_CTRL",    "PROXY_DETACH", "GROUP",   "GROUP_API",
                                    "COLL",          "COLL_API",     "P2P",     "P2P_API",
                                    "KERNEL_LAUNCH", "CE_COLL",      "CE_SYNC", "CE_BATCH"};
enum { POOL_CONTROL, POOL_DETACHED, POOLS = COUNT_OF(pools) };

/* What the writing thread is asked to do. In the queue, the member's number follows each. */
enum command { COMMAND_OPEN, COMMAND_SLICE, COMMAND_CLOSE };

struct member_state {
    bool opened;
    uint64_t kept[POOLS];
};

struct nccl_dump {
    struct sink sink;
    const struct catalog *catalog;
    char base[PATH_MAX];
    uint64_t pool_sizes[POOLS];
    struct vector members; /* struct member_state */

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct buffer queue;
    bool writing;
    bool stopping;
    bool stalled;
    uint64_t progress; /* atomic */

    struct vector files; /* the thread's: struct nccl_dump_file, by member */
};

static void wait_for_change(struct nccl_dump *dump, int64_t ns)
{
    struct timespec until = clock_timespec(clock_read_ns(CLOCK_REALTIME) + ns);
    pthread_cond_timedwait(&dump->changed, &dump->lock, &until);
}

static void execute(struct nccl_dump *dump, struct reader *in)
{
    enum command command = (enum command)reader_uint(in);
    struct nccl_dump_file *file =
        vector_reach(&dump->files, struct nccl_dump_file, reader_uint(in));
    in->failed |= !file;

    if (file && command == COMMAND_OPEN) {
        nccl_dump_file_open(file, (const char *)reader_blob(in).next);
    } else if (file && command == COMMAND_CLOSE) {
        nccl_dump_file_close(file);
    } else if (file) {
        struct nccl_slice slice = {.category = reader_blob(in)};
        slice.name = reader_blob(in);
        slice.details = reader_blob(in);
        slice.start_ns = reader_int(in);
        slice.duration_ns = reader_int(in);
        slice.channel = reader_int(in);
        slice.bytes = reader_uint(in);
        nccl_dump_file_add(file, &slice);
    }
}

static void write_out(struct nccl_dump *dump, const struct buffer *commands)
{
    struct reader in = {commands->bytes, commands->failed ? 0 : commands->size, false};
    while (in.left && !in.failed) {
        execute(dump, &in);
        __atomic_fetch_add(&dump->progress, 1, __ATOMIC_RELAXED);
    }
    vector_each (&dump->files, struct nccl_dump_file, file)
        nccl_dump_file_flush(file);
}

static void *run(void *argument)
{
    struct nccl_dump *dump = argument;
    struct buffer commands = {0};

    pthread_mutex_lock(&dump->lock);
    while (dump->queue.size || !dump->stopping) {
        if (!dump->queue.size) {
            wait_for_change(dump, REST_NS);
            continue;
        }

        struct buffer empty = commands;
        commands = dump->queue;
        dump->queue = empty;
        dump->writing = true;
        pthread_mutex_unlock(&dump->lock);

        write_out(dump, &commands);
        buffer_clear(&commands);

        pthread_mutex_lock(&dump->lock);
        dump->writing = false;
        pthread_cond_broadcast(&dump->changed);
    }
    pthread_mutex_unlock(&dump->lock);

    buffer_free(&commands);
    return NULL;
}

/* The caller holds the lock, as for the next two functions. */
static void put_command(struct nccl_dump *dump, enum command command, uint32_t member)
{
    buffer_put_uint(&dump->queue, command);
    buffer_put_uint(&dump->queue, member);
}

static struct member_state *open_member(struct nccl_dump *dump, uint32_t number)
{
    struct member_state *state = vector_reach(&dump->members, struct member_state, number);
    if (!state || state->opened)
        return state;

    const struct member_key *key = &catalog_member(dump->catalog, number)->key;
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s_%" PRIu64 "_%" PRIu32 ".json", dump->base, key->communicator,
             key->rank);
    put_command(dump, COMMAND_OPEN, number);
    buffer_put_blob(&dump->queue, path, strlen(path) + 1);
    *state = (struct member_state){.opened = true};
    return state;
}

static void put_slice(struct nccl_dump *dump, uint32_t member, const struct site *site,
                      const struct event *event, struct reader details)
{
    struct buffer *out = &dump->queue;
    put_command(dump, COMMAND_SLICE, member);
    buffer_put_blob(out, site->group, strlen(site->group));
    buffer_put_blob(out, site->name, strlen(site->name));
    buffer_put_blob(out, details.next, details.left);
    buffer_put_int(out, event->time_ns);
    buffer_put_int(out, event->duration_ns);
    buffer_put_int(out, event->flags & EVENT_HAS_CHANNEL ? (int64_t)event->channel : -1);
    buffer_put_uint(out, event->bytes);
}

/* Returns POOLS for an event that belongs to no pool, and so is always kept. */
static size_t pool_of(const struct track *track, const struct site *site, const struct event *event)
{
    if (track->role)
        return POOL_DETACHED;
    if (strcmp(site->group, "PROXY") == 0 && !(event->flags & EVENT_HAS_CHANNEL))
        return POOL_CONTROL;

    size_t pool = 0;
    while (pool < POOLS && strcmp(site->group, pools[pool]) != 0)
        pool++;
    return pool;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct nccl_dump *dump = CONTAINER_OF(sink, struct nccl_dump, sink);
    const struct track *track = catalog_track(dump->catalog, batch->track);
    if (!track_is_nccl(track))
        return;

    pthread_mutex_lock(&dump->lock);
    struct member_state *state = open_member(dump, track->member_plus_one - 1);
    if (dump->queue.size > MAX_WAITING_BYTES) {
        LOG_WARNING_ONCE("the NCCL dump is not keeping up, and lacks some events");
        state = NULL;
    }

    for (const struct event *event = batch->events; state && event < batch->events + batch->count;
         event++) {
        const struct site *site = catalog_site(dump->catalog, event->site);
        size_t pool = pool_of(track, site, event);
        if (pool == POOLS || state->kept[pool]++ < dump->pool_sizes[pool])
            put_slice(dump, track->member_plus_one - 1, site, event, details_of(batch, event));
    }
    pthread_mutex_unlock(&dump->lock);
}

/* A member gets its file even if it had no event. */
static void take_leaving(struct sink *sink, uint32_t member)
{
    struct nccl_dump *dump = CONTAINER_OF(sink, struct nccl_dump, sink);
    pthread_mutex_lock(&dump->lock);
    struct member_state *state = open_member(dump, member);
    if (state) {
        put_command(dump, COMMAND_CLOSE, member);
        state->opened = false;
    }
    pthread_mutex_unlock(&dump->lock);
}

static uint64_t pool_size(const char *pool)
{
    char variable[64];
    snprintf(variable, sizeof variable, "NCCL_PROFILE_%s_POOL_SIZE", pool);
    const char *text = text_of_variable(variable);
    uint64_t size = UINT64_MAX;
    if (text && !text_to_whole(text, &size)) {
        log_warning("%s is \"%.100s\": expected a whole number, so all events are kept", variable,
                    text);
        return UINT64_MAX;
    }
    return size;
}

gt_status nccl_dump_open(const char *base, const struct catalog *catalog, struct nccl_dump **out)
{
    struct nccl_dump *dump = calloc(1, sizeof *dump);
    if (!dump)
        return FAIL_NO_MEMORY();

    dump->sink = (struct sink){.events = take_events, .member_left = take_leaving};
    dump->catalog = catalog;
    snprintf(dump->base, sizeof dump->base, "%s", base);
    for (size_t pool = 0; pool < POOLS; pool++)
        dump->pool_sizes[pool] = pool_size(pools[pool]);
    pthread_mutex_init(&dump->lock, NULL);
    pthread_cond_init(&dump->changed, NULL);

    gt_status status = thread_start(&dump->thread, "gputap-dump", run, dump);
    if (status == GT_OK)
        *out = dump;
    else
        free(dump);
    return status;
}

struct sink *nccl_dump_sink(struct nccl_dump *dump)
{
    return &dump->sink;
}

/* Returns false if the disk has stalled. */
static bool wait_until_written(struct nccl_dump *dump, bool then_stop)
{
    pthread_mutex_lock(&dump->lock);
    dump->stopping = then_stop;
    pthread_cond_broadcast(&dump->changed);

    uint64_t progress = 0;
    int64_t until_ns = clock_now_ns() + (dump->stalled ? 0 : STALL_NS);
    while ((dump->queue.size || dump->writing) && clock_now_ns() < until_ns) {
        wait_for_change(dump, REST_NS);
        uint64_t now = __atomic_load_n(&dump->progress, __ATOMIC_RELAXED);
        until_ns = now != progress ? clock_now_ns() + STALL_NS : until_ns;
        progress = now;
    }

    bool written = !dump->queue.size && !dump->writing;
    dump->stalled = !written;
    pthread_mutex_unlock(&dump->lock);
    if (!written)
        LOG_WARNING_ONCE("the NCCL dump's disk has stalled, and is no longer waited for");
    return written;
}

void nccl_dump_wait(struct nccl_dump *dump)
{
    wait_until_written(dump, false);
}

/* If the thread has stalled, it is detached, and the memory that it uses is not freed. */
void nccl_dump_close(struct nccl_dump *dump)
{
    if (!wait_until_written(dump, true)) {
        pthread_detach(dump->thread);
        return;
    }

    pthread_join(dump->thread, NULL);
    vector_each (&dump->files, struct nccl_dump_file, file)
        nccl_dump_file_close(file);
    vector_free(&dump->files);
    vector_free(&dump->members);
    buffer_free(&dump->queue);
    free(dump);
}
