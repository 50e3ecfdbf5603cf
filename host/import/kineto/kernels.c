/* Counts a kernel as communication if the innermost operator around its launch is a collective, and
 * that operator launched no kernel whose name says that it is the communication. */
#include "import/kineto/kernels.h"

#include "base/id_map.h"
#include "event/communication.h"

/* Entries may come in any order, but PyTorch writes an operator before what is inside it. So few
 * kernels and operators are kept without a sign that they will be needed. */
enum { FEW = 1 << 13, MANY = 1 << 17, MAX_OPERATORS = 1 << 20, MAX_SIBLINGS = 64 };

struct held_kernel {
    struct event event;
    uint32_t track;
    uint32_t details_size;
};

struct host_operator {
    int64_t start_ns;
    int64_t end_ns;
    const char *function;
    uint32_t track;
    bool has_known_kernel;
};

/* How the kernels of one name were launched. */
struct site_use {
    const char *function;
    bool by_other_operator;
};

void kineto_kernels_take_operator(struct kineto_kernels *kernels, const struct event *event,
                                  uint32_t track, const char *function)
{
    struct host_operator added = {event->time_ns, event->time_ns + event->duration_ns, function,
                                  track, false};
    const struct host_operator *outer =
        vector_get(&kernels->operators, struct host_operator, kernels->latest_communication - 1);
    bool is_inside = outer && outer->track == track && added.start_ns >= outer->start_ns &&
                     added.end_ns <= outer->end_ns;

    if (kernels->operators.count < (function || is_inside ? MAX_OPERATORS : FEW) &&
        vector_append(&kernels->operators, &added) && function && !is_inside)
        kernels->latest_communication = kernels->operators.count;
}

bool kineto_kernels_hold(struct kineto_kernels *kernels, const struct event *event, uint32_t track,
                         const struct buffer *details, struct track_batches *batches)
{
    struct held_kernel kernel = {*event, track, (uint32_t)details->size};
    if (buffer_reserve(&kernels->details, details->size + 1) &&
        vector_append(&kernels->held, &kernel))
        buffer_append(&kernels->details, details->bytes, details->size);
    else
        track_batches_add(batches, track, event, details);
    return kernels->held.count >= (kernels->latest_communication ? MANY : FEW);
}

static int by_track_and_start(const void *left, const void *right)
{
    const struct host_operator *a = left;
    const struct host_operator *b = right;
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

/* Returns the innermost operator around a launch. With `marks`, it marks all those around it. */
static const struct host_operator *around(struct vector *sorted, const struct kineto_launch *launch,
                                          bool marks)
{
    struct host_operator after = {launch->time_ns, INT64_MIN, .track = launch->track};
    size_t above = vector_count_before(sorted, struct host_operator, &after, by_track_and_start);

    for (int left = MAX_SIBLINGS; left > 0 && above > 0; left--) {
        struct host_operator *found = vector_at(sorted, struct host_operator, --above);
        if (found->track != launch->track)
            break;
        if (found->end_ns <= launch->time_ns)
            continue;
        if (!marks)
            return found;
        found->has_known_kernel = true;
    }
    return NULL;
}

static void mark_explained(struct kineto_kernels *kernels, struct kineto_collectives *collectives)
{
    struct id_map known = {0};
    vector_each (&collectives->kernels, struct kineto_span, kernel)
        id_map_add(&known, kernel->correlation, kernel);
    vector_each (&collectives->launches, const struct kineto_launch, launch)
        if (id_map_find(&known, launch->correlation))
            around(&kernels->operators, launch, true);
    id_map_free(&known);
}

/* Fills `functions`, by kernel. The launch of a graph does not show its kernels' operators, so they
 * take the function that kernels of the same name always have outside graphs. */
static void find_functions(struct kineto_kernels *kernels, struct kineto_collectives *collectives,
                           struct vector *functions)
{
    struct id_map launches = {0};
    struct vector uses = {0};
    vector_each (&collectives->launches, struct kineto_launch, launch)
        if (!launch->is_of_graph)
            id_map_add(&launches, launch->correlation, launch);

    const struct held_kernel *held = kernels->held.items;
    for (size_t i = 0; i < kernels->held.count; i++) {
        const struct kineto_launch *launch = id_map_find(&launches, held[i].event.id);
        struct site_use *use = vector_reach(&uses, struct site_use, held[i].event.site);
        if (!launch || !use)
            continue;

        const struct host_operator *found = around(&kernels->operators, launch, false);
        const char *function = found && !found->has_known_kernel ? found->function : NULL;
        *vector_at(functions, const char *, i) = function;
        use->function = function ? function : use->function;
        use->by_other_operator |= !function;
    }

    for (size_t i = 0; i < kernels->held.count; i++) {
        const struct site_use *use = vector_get(&uses, struct site_use, held[i].event.site);
        if (use && !use->by_other_operator && !id_map_find(&launches, held[i].event.id))
            *vector_at(functions, const char *, i) = use->function;
    }
    id_map_free(&launches);
    vector_free(&uses);
}

void kineto_kernels_release(struct kineto_kernels *kernels, struct kineto_collectives *collectives,
                            struct track_batches *batches)
{
    struct vector functions = {0};
    if (kernels->latest_communication && kernels->held.count &&
        vector_reach(&functions, const char *, kernels->held.count - 1)) {
        vector_sort(&kernels->operators, struct host_operator, by_track_and_start);
        mark_explained(kernels, collectives);
        find_functions(kernels, collectives, &functions);
    }

    uint8_t *details = kernels->details.bytes;
    for (size_t i = 0; i < kernels->held.count; i++) {
        struct held_kernel *kernel = vector_at(&kernels->held, struct held_kernel, i);
        const char *function = functions.count ? *vector_at(&functions, const char *, i) : NULL;
        if (function && kineto_make_communication(collectives->catalog, &kernel->event))
            kineto_collectives_add(collectives, &kernel->event, kernel->track,
                                   (struct kineto_call){.function = function});

        track_batches_add(batches, kernel->track, &kernel->event,
                          &(struct buffer){.bytes = details, .size = kernel->details_size});
        details += kernel->details_size;
    }

    kernels->held.count = 0;
    buffer_clear(&kernels->details);
    vector_free(&functions);
}

void kineto_kernels_free(struct kineto_kernels *kernels)
{
    vector_free(&kernels->held);
    buffer_free(&kernels->details);
    vector_free(&kernels->operators);
}
