/* The alerts that wait for the monitor's thread, and the latest that it has delivered. */
#include "monitor/regions/alerts.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "monitor/json_line.h"

enum { MAX_PENDING = 4096, MAX_KEPT = 100 };

static const char *const state_words[] = {"degraded", "recovered", "reset"};

struct change {
    struct gt_alert alert;
    struct arena arena;
    enum episode_state state;
    uint64_t episode;
    int64_t slow_since_ns;
    int64_t cost_ns;
    bool awaits_trace;
};

static struct vector pending; /* struct change, the oldest first, like the next */
static struct vector kept;
static gt_alert_callback *users_callback;
static void *users_argument;

static void add(struct vector *changes, struct change change)
{
    change.arena = (struct arena){0};
    arena_own_alert(&change.arena, &change.alert);
    struct change *place = change.arena.failed ? NULL : vector_push(changes, struct change);
    if (place)
        *place = change;
    else
        arena_free(&change.arena);
}

static struct change take_oldest(struct vector *changes)
{
    struct change *all = changes->items;
    struct change oldest = *all;
    memmove(all, all + 1, --changes->count * sizeof *all);
    return oldest;
}

static void free_all(struct vector *changes)
{
    vector_each (changes, struct change, change)
        arena_free(&change->arena);
    vector_free(changes);
}

void alerts_queue(const struct series *series, enum episode_state state)
{
    if (pending.count < MAX_PENDING)
        add(&pending, (struct change){.alert = series->alert,
                                      .state = state,
                                      .episode = series->episode,
                                      .slow_since_ns = series->slow_since_ns,
                                      .cost_ns = (int64_t)series->lost_ns,
                                      .awaits_trace = series->has_overlaps[BUSY_GPU] ||
                                                      series->has_overlaps[BUSY_TRANSFER]});
    monitor_wake();
}

static void post(const struct change *change)
{
    struct json_line line;
    if (!json_line_open(&line))
        return;

    json_string(&line.json, "state", state_words[change->state]);
    json_uint(&line.json, "episode", change->episode);
    alert_json(&line.json, &change->alert);
    json_int(&line.json, "cost_ns", change->cost_ns);
    json_line_post(&line, NOTE_ALERT);
}

static void write_to_log(const struct change *change)
{
    const struct gt_alert *alert = &change->alert;
    struct short_text figures[] = {text_of_double(alert->expected), text_of_double(alert->actual),
                                   text_of_double(alert->factor)};
    struct gt_pair context[] = {{"metric", alert->metric},   {"expected", figures[0].text},
                                {"actual", figures[1].text}, {"factor", figures[2].text},
                                {"cause", alert->cause},     {"advice", alert->advice}};

    char message[512];
    bool begins = change->state == EPISODE_DEGRADED;
    if (begins)
        snprintf(message, sizeof message, "%.400s is %.1f times slower than its baseline",
                 alert->name, alert->factor);
    else
        snprintf(message, sizeof message, "%.400s %s", alert->name,
                 change->state == EPISODE_RESET ? "has a new baseline" : "has recovered");

    gt_log_write(&(struct gt_log_options){.size = sizeof(struct gt_log_options),
                                          .source = "degradation",
                                          .message = message,
                                          .context = context,
                                          .context_count = begins ? COUNT_OF(context) : 0,
                                          .level = begins ? GT_LEVEL_WARNING : GT_LEVEL_INFO});
}

static void explain_and_keep(struct change *change)
{
    struct gt_alert *alert = &change->alert;
    struct series_name named = {alert->name, alert->kind, alert->kernel, NULL};
    alert_explain(alert, series_find(&named), change->slow_since_ns);

    if (kept.count == MAX_KEPT) {
        struct change oldest = take_oldest(&kept);
        arena_free(&oldest.arena);
    }
    add(&kept, *change);
}

static bool deliver_one(int64_t traced_until_ns)
{
    core_lock();
    const struct change *next = vector_get(&pending, struct change, 0);
    if (!next || (next->awaits_trace && next->alert.time_ns > traced_until_ns)) {
        core_unlock();
        return false;
    }

    struct change change = take_oldest(&pending);
    if (change.state == EPISODE_DEGRADED)
        explain_and_keep(&change);
    gt_alert_callback *callback = users_callback;
    void *user = users_argument;
    core_unlock();

    post(&change);
    write_to_log(&change);
    if (callback && change.state == EPISODE_DEGRADED)
        callback(&change.alert, user);
    arena_free(&change.arena);
    return true;
}

void alerts_deliver(int64_t traced_until_ns)
{
    for (int i = 0; i < MAX_PENDING && deliver_one(traced_until_ns);)
        i++;
}

void gt_alert_set_callback(gt_alert_callback *callback, void *user)
{
    core_lock();
    users_callback = callback;
    users_argument = user;
    core_unlock();
}

gt_status gt_alert_read(gt_rows **rows)
{
    gt_status status = rows_begin(ROWS_ALERTS, rows);
    if (status != GT_OK)
        return status;

    core_lock();
    vector_each (&kept, const struct change, change)
        rows_add(*rows, &change->alert);
    core_unlock();
    return rows_finish(rows);
}

void alerts_clear(void)
{
    free_all(&kept);
}

void alerts_drop_pending(void)
{
    free_all(&pending);
}

void alerts_forget(void)
{
    pending = kept = (struct vector){0};
}
