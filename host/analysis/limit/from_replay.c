/* Takes a kernel's limit from the replay of its spans, scaled up from the part that was replayed.
 */
#include <math.h>
#include <stdlib.h>

#include "analysis/limit/limit.h"
#include "base/compare.h"
#include "event/words.h"

/* The part replayed is unlike the whole if this share of its time would have to change sites. */
static const double MAX_DIFFERENCE = 0.15;

/* If waits of unknown cause hold the kernel up for this share of its time, no gain is predicted. */
static const double MAX_UNEXPLAINED = 0.15;

/* Nor is one if this share of the critical path is between spans. */
static const double MAX_UNTRACED = 0.75;

#define UNEXPLAINED                                                                           \
    "Its lanes wait for something that the trace does not show. Put a span around what they " \
    "wait for, or add GT_SEND where it is issued and GT_RECEIVE after the wait."
#define ON_CPU " CPU lanes also wait so when they compete for cores."

struct reading {
    gt_snapshot *snapshot;
    struct kernel_row *kernel;
    const struct profile *profile;
    const struct replay_row *replay;
    double scale;
};

#define EACH_OF_KERNEL(reading, table, type, row)                     \
    vector_each (&(reading)->profile->tables[table], const type, row) \
        if (row->kernel == (reading)->replay->kernel)

static const char *name_of(const struct reading *reading, profile_name name)
{
    return snapshot_name(reading->snapshot, profile_text(reading->profile, name));
}

static bool find_replay(struct reading *reading)
{
    vector_each (&reading->snapshot->ranks, const struct rank_row, rank) {
        if (rank->number != reading->kernel->first_lane->process)
            continue;

        reading->profile = &rank->profile;
        vector_each (&rank->profile.tables[PROFILE_REPLAYS], const struct replay_row, replay)
            if (name_of(reading, replay->kernel) == reading->kernel->time.kernel)
                reading->replay = replay;
    }
    return reading->replay;
}

/* Sets the scale, and returns whether the stages have the shares that they have in the whole. */
static bool is_representative(struct reading *reading)
{
    const struct gt_kernel_time *time = &reading->kernel->time;
    double whole_ns = (double)time->work_ns + (double)time->wait_ns + (double)time->idle_ns;
    double part_ns = 0;
    double part_work_ns = 0;
    EACH_OF_KERNEL (reading, PROFILE_REPLAY_SITES, struct replay_site, site) {
        part_ns += site->self_ns;
        part_work_ns += kernel_stage(reading->kernel, name_of(reading, site->site)) &&
                                site->site_class == GT_SITE_WORK
                            ? site->self_ns
                            : 0;
    }
    if (part_work_ns <= 0 || time->work_ns == 0)
        return false;

    double in_common = 0;
    EACH_OF_KERNEL (reading, PROFILE_REPLAY_SITES, struct replay_site, site) {
        const struct stage_row *stage = kernel_stage(reading->kernel, name_of(reading, site->site));
        if (stage && site->site_class == GT_SITE_WORK)
            in_common +=
                MIN(site->self_ns / part_work_ns, (double)stage->self_ns / (double)time->work_ns);
    }

    bool is_whole = reading->replay->is_whole && part_work_ns > 0.95 * (double)time->work_ns;
    reading->scale =
        MIN(is_whole ? 1 : whole_ns / part_ns, (double)time->wall_ns / reading->replay->length_ns);
    return 1 - in_common <= MAX_DIFFERENCE &&
           (is_whole ||
            fabs(part_work_ns / part_ns - (double)time->work_ns / whole_ns) <= MAX_DIFFERENCE);
}

static const struct role_row *role_of(const struct reading *reading, struct lane_name lane)
{
    const char *role_name = name_of(reading, lane.role);
    EACH_ROLE (reading->snapshot, reading->kernel, role) {
        if (role->first_lane->row.role != role_name || role->first_lane->row.tap != lane.tap)
            continue;

        for (const struct statistics_row *row = role->first_lane; row != role->end_lane; row++)
            if ((uint64_t)row->row.lane == lane.number)
                return role;
    }
    return NULL;
}

static void read_sites(const struct reading *reading)
{
    EACH_OF_KERNEL (reading, PROFILE_REPLAY_SITES, struct replay_site, site) {
        struct stage_row *stage = kernel_stage(reading->kernel, name_of(reading, site->site));
        if (stage) {
            stage->path_ns += reading->scale * site->path_ns;
            stage->flight_ns += reading->scale * site->flight_ns;
            stage->is_serial |= site->is_serial;
        } else {
            reading->kernel->limit.untraced_ns +=
                reading->scale * (site->path_ns + site->flight_ns);
        }
    }
}

static int by_time(const void *left, const void *right)
{
    const struct gt_wait *a = left;
    const struct gt_wait *b = right;
    return FIRST_OF(COMPARE(b->wait_ns, a->wait_ns), text_compare(a->site, b->site),
                    text_compare(a->for_site, b->for_site));
}

static void read_waits(const struct reading *reading)
{
    gt_snapshot *snapshot = reading->snapshot;
    struct kernel_row *kernel = reading->kernel;
    kernel->first_wait = snapshot->waits.count;
    EACH_OF_KERNEL (reading, PROFILE_REPLAY_WAITS, struct replay_wait, wait) {
        const struct role_row *role = role_of(reading, wait->lane);
        const struct role_row *for_role =
            wait->cause && wait->cause != GT_WAIT_INPUT ? role_of(reading, wait->for_lane) : NULL;
        struct wait_row row = {
            {kernel->time.kernel, kernel->time.rank, role ? role->time.role : NULL,
             name_of(reading, wait->site), wait->cause, for_role ? for_role->time.role : NULL,
             name_of(reading, wait->for_site), saturate(reading->scale * wait->ns)},
            role,
            for_role,
            name_of(reading, wait->next_site),
            wait->depth};
        if (role && row.wait.wait_ns)
            snapshot_add(snapshot, &snapshot->waits, row);
    }

    kernel->wait_count = snapshot->waits.count - kernel->first_wait;
    if (kernel->wait_count)
        qsort(vector_at(&snapshot->waits, struct wait_row, kernel->first_wait), kernel->wait_count,
              sizeof(struct wait_row), by_time);
}

static void read_gains(const struct reading *reading, bool are_requested)
{
    EACH_OF_KERNEL (reading, PROFILE_REPLAY_GAINS, struct replay_gain, gain) {
        double gain_ns = reading->scale * gain->gain_ns;
        struct gt_what_if what_if = {.site = name_of(reading, gain->site),
                                     .change = gain->change,
                                     .factor = gain->factor,
                                     .gain_ns =
                                         gain_ns < 0 ? -saturate(-gain_ns) : saturate(gain_ns),
                                     .next_site = name_of(reading, gain->next_site),
                                     .next_change = gain->next_change};
        if (gain->is_requested == are_requested)
            limit_add_what_if(reading->snapshot, reading->kernel, what_if);
    }
}

static const struct stage_row *most_on_path(const struct kernel_row *kernel)
{
    const struct stage_row *most = NULL;
    vector_each (&kernel->stages, const struct stage_row, stage)
        if (stage->site_class == GT_SITE_WORK && (!most || stage->path_ns > most->path_ns))
            most = stage;
    return most;
}

/* A queue and its copies are named after the stage that fills it. */
static void take_advice(const struct reading *reading, struct gt_what_if *advised)
{
    struct limit *limit = &reading->kernel->limit;
    gt_wait_cause cause = advised->change == GT_CHANGE_DEPTH ? GT_WAIT_SLOT : GT_WAIT_COPY;
    advised->advised = true;
    limit->advised = *advised;
    limit->stage = advised->site;
    if (advised->change == GT_CHANGE_SPEED)
        return;

    limit->kind = advised->change == GT_CHANGE_DEPTH ? LIMIT_QUEUE : LIMIT_COPIES;
    EACH_WAIT_ROW (reading->snapshot, reading->kernel, row) {
        if (row->wait.site == advised->site && row->wait.cause == cause) {
            const char *stage = cause == GT_WAIT_SLOT ? row->next_site : row->wait.for_site;
            limit->stage = stage ? stage : row->role->main_stage;
            return;
        }
    }
}

static bool runs_on_cpu(const gt_snapshot *snapshot)
{
    vector_each (&snapshot->devices, const struct gt_device_info, device)
        if (device->backend != backend_words[GT_BACKEND_CPU])
            return false;
    return true;
}

static const char *explain_waiting(const gt_snapshot *snapshot, const struct kernel_row *kernel)
{
    EACH_WAIT_ROW (snapshot, kernel, row) {
        if (row->wait.cause == GT_WAIT_INPUT)
            return "Its lanes wait for messages from the host or from another kernel, so the gain "
                   "is in sending those sooner.";
        if (row->wait.cause == GT_WAIT_UNKNOWN)
            break;
    }
    return runs_on_cpu(snapshot) ? UNEXPLAINED ON_CPU : UNEXPLAINED;
}

enum replay_obstacle limit_from_replay(gt_snapshot *snapshot, struct kernel_row *kernel)
{
    struct reading reading = {.snapshot = snapshot, .kernel = kernel};
    if (!find_replay(&reading))
        return REPLAY_INCOMPLETE;
    if (reading.replay->obstacle)
        return reading.replay->obstacle;
    if (!is_representative(&reading))
        return REPLAY_UNREPRESENTATIVE;

    const struct replay_row *replay = reading.replay;
    kernel->limit = (struct limit){
        .kind = LIMIT_STAGE,
        .was_replayed = true,
        .replayed_share = MIN(1 / reading.scale, 1),
        .running_ns = reading.scale * replay->length_ns,
        .untraced_ns = reading.scale * replay->untraced_ns,
        .flight_ns = replay->flight_ns / MAX(replay->awaited_copies, 1),
        .latency_ns = replay->latency_ns / MAX(replay->awaited_copies, 1),
    };
    read_sites(&reading);
    read_waits(&reading);
    kernel->limit.stage = most_on_path(kernel)->name;
    if (replay->unexplained_ns > MAX_UNEXPLAINED * replay->length_ns) {
        kernel->limit.unexplained_ns = reading.scale * replay->unexplained_ns;
        kernel->limit.no_estimate = explain_waiting(snapshot, kernel);
        return REPLAY_POSSIBLE;
    }

    if (replay->base_untraced_ns > MAX_UNTRACED * replay->length_ns) {
        kernel->limit.no_estimate = "Most of its critical path is in no span. Put a span around "
                                    "what its lanes do between their spans.";
        return REPLAY_POSSIBLE;
    }

    read_gains(&reading, false);
    struct gt_what_if *advised = limit_choose(snapshot, kernel);
    if (advised)
        take_advice(&reading, advised);
    read_gains(&reading, true);
    return REPLAY_POSSIBLE;
}
