/* Gathers a PyTorch trace's collective kernels, and joins each with the call that launched it. */
#include "import/kineto/collectives.h"

#include "base/id_map.h"
#include "event/communication.h"

enum {
    MAX_KERNELS = 1 << 21,
    MAX_HOST_SPANS = 1 << 19,
    MAX_LAUNCHES = 1 << 22,
    MAX_GROUPS = 1 << 12,
    MAX_GROUP_SIZE = 1 << 20
};

static const char *intern(struct kineto_collectives *collectives, struct json_text text)
{
    return text.size ? text_intern_sized(&collectives->catalog->names, text.bytes, text.size)
                     : NULL;
}

/* Returns the number of the entry's process group + 1, or 0 if it names none. */
static uint32_t group_of(struct kineto_collectives *collectives, const struct entry *entry)
{
    struct json_text name = entry_argument(entry, "Process Group Name");
    struct json_text ranks = entry_argument(entry, "Process Group Ranks");
    int64_t size = json_integer_or(entry_argument(entry, "Group size"), 0);
    name = name.size ? name : entry_argument(entry, "Process Group ID");
    if (!name.size && !ranks.size)
        return 0;

    uint64_t parts[] = {hash_bytes(name.bytes, name.size), hash_bytes(ranks.bytes, ranks.size)};
    uint64_t id = hash_bytes(parts, sizeof parts);
    struct table *groups = &collectives->groups;
    uint32_t number = table_find(groups, &id, sizeof id);
    if (number != NONE || table_count(groups) == MAX_GROUPS)
        return number + 1;

    number = table_intern(groups, &id, sizeof id, sizeof(struct kineto_group));
    struct kineto_group *group = table_row(groups, number);
    if (group) {
        struct json_text description = entry_argument(entry, "Process Group Description");
        bool is_described = description.size && !json_text_is(description, "undefined");
        group->name = intern(collectives, is_described ? description : name);
        group->ranks = intern(collectives, ranks);
        group->size = size > 0 && size <= MAX_GROUP_SIZE ? (uint32_t)size : 0;
    }
    return number + 1;
}

static bool add_span(struct vector *spans, size_t max, struct kineto_span span)
{
    return spans->count < max && vector_append(spans, &span);
}

static struct kineto_span span_of(const struct event *event, uint32_t track)
{
    return (struct kineto_span){event->time_ns, event->duration_ns, event->id, track,
                                .site = event->site};
}

void kineto_collectives_add(struct kineto_collectives *collectives, const struct event *kernel,
                            uint32_t track, struct kineto_call call)
{
    struct kineto_span span = span_of(kernel, track);
    span.call = call;
    span.cycle = collectives->cycle;
    span.is_nccl = kernel_is_nccl(catalog_site(collectives->catalog, kernel->site)->name);
    if (!add_span(&collectives->kernels, MAX_KERNELS, span))
        sink_add_count(collectives->sink, COUNTER_OVER_LIMIT, 1);
}

void kineto_collectives_take(struct kineto_collectives *collectives, enum kineto_role role,
                             const struct entry *entry, const struct event *event, uint32_t track)
{
    if (track == NONE || event->site == NONE)
        return;

    struct kineto_span span = span_of(event, track);
    if (role == KINETO_LAUNCH) {
        const char *name = catalog_site(collectives->catalog, event->site)->name;
        struct kineto_launch launch = {event->id, event->time_ns, track, strstr(name, "Graph")};
        if (event->id && collectives->launches.count < MAX_LAUNCHES)
            vector_append(&collectives->launches, &launch);
    } else if (role == KINETO_ANNOTATION) {
        span.call = kineto_call_of_annotation(entry);
        add_span(&collectives->annotations, MAX_HOST_SPANS, span);
    } else if (role == KINETO_RECORD || role == KINETO_COLLECTIVE) {
        span.call = kineto_call_of_metadata(entry);
        span.call.group = group_of(collectives, entry);
        if (role == KINETO_RECORD && span.call.function)
            add_span(&collectives->records, MAX_HOST_SPANS, span);
        if (role == KINETO_COLLECTIVE)
            kineto_collectives_add(collectives, event, track, span.call);
    }
}

static int by_track_and_start(const void *left, const void *right)
{
    const struct kineto_span *a = left;
    const struct kineto_span *b = right;
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->start_ns, b->start_ns);
}

/* Returns the last span to start on the launch's thread before it, or NULL if that had ended. */
static struct kineto_span *span_around(const struct vector *sorted,
                                       const struct kineto_launch *launch)
{
    struct kineto_span after = {.start_ns = launch->time_ns + 1, .track = launch->track};
    size_t low = vector_count_before(sorted, struct kineto_span, &after, by_track_and_start);

    struct kineto_span *span = low ? vector_at(sorted, struct kineto_span, low - 1) : NULL;
    bool is_around = span && span->track == launch->track &&
                     launch->time_ns <= span->start_ns + span->duration_ns;
    return is_around ? span : NULL;
}

/* Gives a kernel its host span's call. If a call has several kernels, only the first gets bytes. */
static void inherit(struct kineto_call *call, struct kineto_span *host)
{
    if (host && !call->function) {
        uint32_t group = call->group;
        *call = host->call;
        call->group = group ? group : call->group;
        host->call.type = NULL;
    }
}

void kineto_collectives_join(struct kineto_collectives *collectives)
{
    struct id_map undescribed = {0};
    vector_each (&collectives->kernels, struct kineto_span, kernel)
        if (!kernel->call.function)
            id_map_add(&undescribed, kernel->correlation, kernel);

    vector_sort(&collectives->records, struct kineto_span, by_track_and_start);
    vector_sort(&collectives->annotations, struct kineto_span, by_track_and_start);
    vector_each (&collectives->launches, const struct kineto_launch, launch) {
        struct kineto_span *kernel = id_map_find(&undescribed, launch->correlation);
        if (kernel) {
            inherit(&kernel->call, span_around(&collectives->records, launch));
            inherit(&kernel->call, span_around(&collectives->annotations, launch));
        }
    }
    id_map_free(&undescribed);
}

void kineto_collectives_free(struct kineto_collectives *collectives)
{
    vector_free(&collectives->kernels);
    vector_free(&collectives->records);
    vector_free(&collectives->annotations);
    vector_free(&collectives->launches);
    table_free(&collectives->groups);
}
