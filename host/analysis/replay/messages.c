/* Explains waits that end in the receipt of a message, by the send of that message. */
#include <math.h>

#include "analysis/replay/fit.h"
#include "base/compare.h"

static const double IN_ORDER = 0.95;

struct message_end {
    uint64_t id;
    double ns;
    double bytes;
    uint32_t segment;
    uint32_t send; /* of a receive: the send's segment, or NONE */
};

static int by_id_and_time(const void *left, const void *right)
{
    const struct message_end *a = left;
    const struct message_end *b = right;
    return FIRST_OF(COMPARE(a->id, b->id), COMPARE(a->ns, b->ns));
}

static void list_ends(struct fitter *fitter, const struct wait_class *class, struct vector *sends,
                      struct vector *receives)
{
    struct model *model = fitter->model;
    for (uint32_t index = 0; index < model->segments.count; index++) {
        const struct segment *segment = model_segment(model, index);
        if (segment->is_wait && fitter->waits[index].class != class)
            continue;

        for (uint32_t i = 0; i < segment->message_count; i++) {
            const struct message *message =
                vector_at(&model->messages, struct message, segment->first_message + i);
            struct message_end end = {message->id, segment->end_ns, message->bytes, index, NONE};
            model_append(model, segment->is_send ? sends : receives, end);
        }
    }
    vector_sort(sends, struct message_end, by_id_and_time);
    vector_sort(receives, struct message_end, by_id_and_time);
}

/* A receive takes the earliest send of its id that is not yet taken. If there is none, as when
 * several lanes receive one message, it takes the latest. Returns how many were paired. */
static size_t pair(const struct vector *sends, struct vector *receives)
{
    const struct message_end *send = sends->items;
    size_t next = 0;
    size_t paired = 0;
    vector_each (receives, struct message_end, receive) {
        while (next < sends->count && send[next].id < receive->id)
            next++;
        next += next < sends->count && send[next].id == receive->id && send[next].ns <= receive->ns;
        if (next && send[next - 1].id == receive->id) {
            receive->send = send[next - 1].segment;
            receive->bytes = MAX(receive->bytes, send[next - 1].bytes);
            paired++;
        }
    }
    return paired;
}

/* A wait for several messages is judged by the last to be sent. */
static bool are_copies(struct fitter *fitter, const struct vector *receives)
{
    const struct model *model = fitter->model;
    uint32_t *last_sends = fitter->counts;
    vector_each (receives, const struct message_end, receive)
        last_sends[receive->segment] = NONE;
    vector_each (receives, const struct message_end, receive) {
        uint32_t *last = &last_sends[receive->segment];
        if (receive->send != NONE && (*last == NONE || model_segment(model, receive->send)->end_ns >
                                                           model_segment(model, *last)->end_ns))
            *last = receive->send;
    }

    struct flights flights = {0};
    vector_each (receives, const struct message_end, receive)
        if (receive->send != NONE && receive->send == last_sends[receive->segment])
            flights_add(&flights, &fitter->waits[receive->segment],
                        receive->ns - model_segment(model, receive->send)->end_ns);
    return flights_are_copies(flights);
}

static void add_needs(struct fitter *fitter, const struct vector *receives, bool are_copies)
{
    vector_each (receives, const struct message_end, receive) {
        if (receive->send == NONE)
            continue;

        struct need need = {
            .counter = fitter_add_counter(fitter, are_copies ? RAISED_BY_COPY : RAISED_AT_END),
            .count = 1,
            .cause = are_copies ? GT_WAIT_COPY : GT_WAIT_RESULT};
        fitter_add_signal(fitter, receive->send);
        fitter_add_need(fitter, receive->segment, need,
                        model_segment(fitter->model, receive->send)->end_ns);
        if (are_copies)
            fitter_add_copy(fitter, receive->send, receive->segment, MAX(receive->bytes, 1));
    }
}

/* If messages are received in the order in which they are sent, a receiver takes whichever comes
 * next. A change may then reorder them, which pairing each with its own send would forbid. */
static bool take_as_queue(struct fitter *fitter, const struct wait_class *class,
                          const struct vector *receives)
{
    const struct model *model = fitter->model;
    uint32_t *sends_by_wait = fitter->counts;
    uint32_t send = NONE;
    vector_each (receives, const struct message_end, receive) {
        sends_by_wait[receive->segment] = receive->send;
        send = MIN(send, receive->send);
    }

    struct series *waits = fitter_series(
        fitter, (struct series_key){SCOPE_OF_ALL, class->key.group, class->key.site, BEFORE_WORK});
    struct line line = line_in_order(
        waits, fitter_series(fitter, (struct series_key){SCOPE_OF_ALL, ANY,
                                                         model_segment(model, send)->site, ANY}));
    size_t in_order = 0;
    for (size_t k = 0; k < MIN(waits->moments.count, line.signals->moments.count); k++) {
        uint32_t wait = series_at(waits, k)->segment;
        send = model_segment(model, wait)->message_count == 1 ? sends_by_wait[wait] : NONE;
        in_order += send != NONE && fabs(model_segment(model, send)->end_ns -
                                         series_at(line.signals, k)->ns) <= class->wake_ns;
    }
    if ((double)in_order < IN_ORDER * (double)receives->count || line.step != line.period)
        return false;

    line.cause = GT_WAIT_RESULT;
    line_add_needs(fitter, &line);
    return true;
}

/* Messages that no lane sent came from outside the kernel, so nothing in it explains their waits.
 */
bool fit_messages(struct fitter *fitter, struct wait_class *class)
{
    if (class->with_messages <= class->count / 2)
        return false;

    struct vector sends = {0};
    struct vector receives = {0};
    list_ends(fitter, class, &sends, &receives);
    if (pair(&sends, &receives) > class->count / 2) {
        bool copies = are_copies(fitter, &receives);
        class->may_be_pool = !copies;
        if (copies || !take_as_queue(fitter, class, &receives))
            add_needs(fitter, &receives, copies);
    }

    vector_free(&sends);
    vector_free(&receives);
    return true;
}
