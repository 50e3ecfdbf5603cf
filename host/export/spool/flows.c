/* Pairs the ends of a timeline's arrows. It sorts events by id, so that the two ends may arrive in
 * either order and any distance apart. */
#include "export/spool/flows.h"

/* Within one id, the start of an arrow sorts before the events that it points to. */
enum role { ROLE_CALL, ROLE_GPU, ROLE_LANE, ROLE_SEND, ROLE_RECEIVE, ROLE_NONE };

/* An event that may be one end of an arrow. */
struct candidate {
    struct spool_key event;
    uint64_t id;
    uint32_t process;
    enum role role;
};

/* The state kept while the sorted candidates of one id are read. */
struct group {
    struct candidate last;
    struct vector sources; /* struct spool_key: the call, or the sends */
    size_t next_send;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->id != b->id)
        return COMPARE(a->id, b->id);
    if (a->role != b->role)
        return COMPARE(a->role, b->role);
    if (a->role != ROLE_LANE && a->event.time_ns != b->event.time_ns)
        return COMPARE(a->event.time_ns, b->event.time_ns);
    return spool_compare_keys(&a->event, &b->event);
}

void flows_init(struct flows *flows)
{
    *flows = (struct flows){
        .candidates = SORTER_OF(struct candidate, compare_candidates),
        .ends = SORTER_OF(struct flow_end, spool_compare_keys),
    };
}

static enum role role_of(const struct event *event, const struct track *track)
{
    static const enum role of_spans[ORIGINS] = {
        [ORIGIN_HOST] = ROLE_CALL, [ORIGIN_GPU] = ROLE_GPU, [ORIGIN_DEVICE] = ROLE_LANE};

    if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE)
        return event->kind == EVENT_SEND ? ROLE_SEND : ROLE_RECEIVE;
    return event->kind == EVENT_SPAN && event->id ? of_spans[track->origin] : ROLE_NONE;
}

void flows_add(struct flows *flows, const struct catalog *catalog, const struct spooled *spooled)
{
    const struct track *track = catalog_track(catalog, spooled->key.track);
    struct candidate candidate = {spooled->key, spooled->event.id, track->process,
                                  role_of(&spooled->event, track)};
    if (candidate.role != ROLE_NONE)
        sorter_add(&flows->candidates, &candidate);
}

static void link_ends(struct flows *flows, enum flow_kind kind, const struct spool_key *from,
                      const struct spool_key *to)
{
    flows->count++;
    sorter_add(&flows->ends, &(struct flow_end){*from, flows->count, kind, true, false});
    sorter_add(&flows->ends,
               &(struct flow_end){*to, flows->count, kind, false, to->time_ns > from->time_ns});
}

/* If several messages share an id, sends and receives are paired in order, and a receive that is
 * earlier than the next send is skipped. A lone send is paired even if it seems to come later. */
static void link_message(struct flows *flows, struct group *group, const struct spool_key *receive,
                         bool any_lost)
{
    const struct spool_key *send = vector_get(&group->sources, struct spool_key, group->next_send);
    bool is_reused = group->sources.count > 1;
    if (!send || (is_reused && (any_lost || send->time_ns > receive->time_ns)))
        return;

    group->next_send++;
    link_ends(flows, FLOW_MESSAGE, send, receive);
}

static void take_candidate(struct flows *flows, struct group *group, const struct candidate *next,
                           bool any_lost)
{
    const struct candidate *last = &group->last;
    if (next->process != last->process || next->id != last->id ||
        (next->role >= ROLE_SEND) != (last->role >= ROLE_SEND))
        group->sources.count = group->next_send = 0;

    const struct spool_key *call = group->sources.count ? group->sources.items : NULL;
    if (next->role == ROLE_SEND || (next->role == ROLE_CALL && !call)) {
        flows->failed |= !vector_append(&group->sources, &next->event);
    } else if (next->role == ROLE_RECEIVE) {
        link_message(flows, group, &next->event, any_lost);
    } else if (call && next->role == ROLE_GPU) {
        link_ends(flows, FLOW_LAUNCH, call, &next->event);
    } else if (call && next->role == ROLE_LANE &&
               (last->role != ROLE_LANE || last->event.track != next->event.track)) {
        link_ends(flows, FLOW_OPERATION, call, &next->event);
    }
    group->last = *next;
}

void flows_join(struct flows *flows, bool any_lost)
{
    struct group group = {0};
    for (const struct candidate *next; (next = sorter_next(&flows->candidates));)
        take_candidate(flows, &group, next, any_lost);

    vector_free(&group.sources);
    sorter_free(&flows->candidates);
    flows->next_end = sorter_next(&flows->ends);
}

const struct vector *flows_of(struct flows *flows, const struct spooled *spooled)
{
    flows->taken.count = 0;
    while (flows->next_end && flows->next_end->event.serial == spooled->key.serial) {
        flows->failed |= !vector_append(&flows->taken, flows->next_end);
        flows->next_end = sorter_next(&flows->ends);
    }
    return &flows->taken;
}

gt_status flows_status(const struct flows *flows)
{
    if (flows->failed)
        return FAIL_NO_MEMORY();
    return sorter_status(flows->candidates.error ? &flows->candidates : &flows->ends);
}

void flows_free(struct flows *flows)
{
    sorter_free(&flows->candidates);
    sorter_free(&flows->ends);
    vector_free(&flows->taken);
}
