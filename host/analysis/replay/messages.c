/* Explains waits that end in the receipt of a message, by the send of that message. */
#include "analysis/replay/fit.h"
#include "base/compare.h"

/* Messages are copies if this share of the waiting for them is spent while they are in flight. */
static const double IN_FLIGHT_SHARE = 0.35;

struct message_end {
    uint64_t id;
    double ns;
    uint32_t segment;
    uint32_t send; /* of a receive: the send's segment, or NONE */
};

static int by_id_and_time(const void *left, const void *right)
{
    const struct message_end *a = left;
    const struct message_end *b = right;
    return FIRST_OF(COMPARE(a->id, b->id), COMPARE(a->ns, b->ns));
}

static const struct message *message_of(const struct model *model, uint32_t segment)
{
    return vector_at(&model->messages, struct message, model_segment(model, segment)->message);
}

static void list_ends(struct fitter *fitter, const struct wait_class *class, struct vector *sends,
                      struct vector *receives)
{
    struct model *model = fitter->model;
    for (uint32_t index = 0; index < model->segments.count; index++) {
        const struct segment *segment = model_segment(model, index);
        if (segment->message == NONE || (segment->is_wait && fitter->waits[index].class != class))
            continue;

        struct message_end end = {message_of(model, index)->id, segment->end_ns, index, NONE};
        model_append(model, segment->is_send ? sends : receives, end);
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
            paired++;
        }
    }
    return paired;
}

static bool are_copies(const struct fitter *fitter, const struct wait_class *class,
                       const struct vector *receives)
{
    double in_flight_ns = 0;
    double flights_ns = 0;
    double count = 0;
    vector_each (receives, const struct message_end, receive) {
        if (receive->send == NONE || !fitter->waits[receive->segment].is_long)
            continue;

        double flight_ns = receive->ns - model_segment(fitter->model, receive->send)->end_ns;
        in_flight_ns += MIN(flight_ns, segment_ns(model_segment(fitter->model, receive->segment)));
        flights_ns += flight_ns;
        count++;
    }
    return in_flight_ns > IN_FLIGHT_SHARE * class->long_ns && flights_ns > count * class->wake_ns;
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
            fitter_add_copy(fitter, receive->send, receive->segment,
                            MAX(message_of(fitter->model, receive->send)->bytes, 1));
    }
}

bool fit_messages(struct fitter *fitter, struct wait_class *class)
{
    if (class->with_messages <= class->count / 2)
        return false;

    struct vector sends = {0};
    struct vector receives = {0};
    list_ends(fitter, class, &sends, &receives);
    bool fits = pair(&sends, &receives) > class->count / 2;
    if (fits) {
        bool copies = are_copies(fitter, class, &receives);
        class->may_be_pool = !copies;
        add_needs(fitter, &receives, copies);
    }

    vector_free(&sends);
    vector_free(&receives);
    return fits;
}
