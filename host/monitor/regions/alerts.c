/* Queues alerts for the monitor's thread, delivers them, and keeps the latest for gt_alert_read. */
#include "monitor/regions/region.h"

#include "base/text.h"

enum { MAX_PENDING = 4096, MAX_KEPT = 100 };

struct pending_alert {
    struct note note;
    int64_t slow_since_ns;
    bool awaits_trace; /* its cause depends on GPU times that the trace has yet to bring */
};

static struct rolling_window pending; /* struct pending_alert */
static struct rolling_window kept;    /* struct note */
static gt_alert_callback *users_callback;
static void *users_argument;

void alerts_queue(const struct region *region, enum episode_state state)
{
    struct alert_note change = {region->alert, state, region->episode, (int64_t)region->lost_ns};
    struct pending_alert added = {.slow_since_ns = region->slow_since_ns,
                                  .awaits_trace = region->has_overlaps[BUSY_GPU] ||
                                                  region->has_overlaps[BUSY_TRANSFER]};
    if (pending.count < MAX_PENDING &&
        note_copy(&added.note, &(struct note){.kind = NOTE_ALERT, .alert = &change}) &&
        !rolling_window_add(&pending, MAX_PENDING, &added, sizeof added))
        arena_free(&added.note.arena);
    monitor_wake();
}

static void write_to_log(const struct alert_note *change)
{
    const struct gt_alert *alert = &change->alert;
    struct short_text figures[] = {text_of_double(alert->expected), text_of_double(alert->actual),
                                   text_of_double(alert->factor)};
    struct gt_pair context[] = {{"metric", alert->metric},   {"expected", figures[0].text},
                                {"actual", figures[1].text}, {"factor", figures[2].text},
                                {"cause", alert->cause},     {"advice", alert->advice}};

    bool begins = change->state == EPISODE_DEGRADED;
    const char *ending = change->state == EPISODE_RESET ? "has a new baseline" : "has recovered";
    struct phrase message =
        begins ? alert_describe(alert) : phrase_of("%.400s %s", alert->name, ending);

    gt_log_write(&(struct gt_log_options){.size = sizeof(struct gt_log_options),
                                          .source = "degradation",
                                          .message = message.text,
                                          .context = context,
                                          .context_count = begins ? COUNT_OF(context) : 0,
                                          .level = begins ? GT_LEVEL_WARNING : GT_LEVEL_INFO});
}

static void explain_and_keep(const struct core *core, struct gt_alert *alert, int64_t slow_since_ns)
{
    struct region_name named = {alert->name, alert->kind, alert->kernel, NULL};
    alert_explain(alert, region_find(&named), slow_since_ns, &core->thresholds);

    /* A program reads the alert alone, without the members that belong to its episode. */
    struct alert_note row = {.alert = *alert, .episode = -1, .cost_ns = -1};
    note_window_add(&kept, MAX_KEPT, &(struct note){.kind = NOTE_ALERT, .alert = &row});
}

static bool deliver_one(int64_t traced_until_ns)
{
    const struct core *core = core_lock();
    const struct pending_alert *next = rolling_window_at(&pending, 0);
    if (!next || (next->awaits_trace && next->note.alert->alert.time_ns > traced_until_ns)) {
        core_unlock();
        return false;
    }

    struct pending_alert taken = *(struct pending_alert *)rolling_window_pop(&pending);
    struct alert_note change = *taken.note.alert;
    if (change.state == EPISODE_DEGRADED)
        explain_and_keep(core, &change.alert, taken.slow_since_ns);
    gt_alert_callback *callback = users_callback;
    void *user = users_argument;
    core_unlock();

    notes_post(&(struct note){.kind = NOTE_ALERT, .alert = &change});
    write_to_log(&change);
    if (callback && change.state == EPISODE_DEGRADED)
        callback(&change.alert, user);
    arena_free(&taken.note.arena);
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
    rolling_window_each (&kept, const struct note, note)
        rows_add(*rows, note->alert);
    core_unlock();
    return rows_finish(rows);
}

void alerts_clear(void)
{
    note_window_trim(&kept, 0);
}

void alerts_drop_pending(void)
{
    rolling_window_each (&pending, struct pending_alert, each)
        arena_free(&each->note.arena);
    rolling_window_free(&pending);
}

void alerts_forget(void)
{
    pending = kept = (struct rolling_window){0};
}
