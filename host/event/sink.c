/* Passes events, counts and operations to every sink in a chain. */
#include "event/sink.h"

#define CALL_EACH(chain, callback, ...)                      \
    for (struct sink *sink = chain; sink; sink = sink->next) \
        if (sink->callback)                                  \
    sink->callback(sink, __VA_ARGS__)

void sink_events(struct sink *chain, const struct batch *batch)
{
    sink_events_except(chain, NULL, batch);
}

void sink_events_except(struct sink *chain, const struct sink *left_out, const struct batch *batch)
{
    struct batch as_events;
    const struct batch *expanded = batch->columns ? NULL : batch;

    for (struct sink *sink = chain; sink && batch->count; sink = sink->next) {
        if (!sink->events || sink == left_out)
            continue;
        if (!sink->takes_columns && !expanded) {
            as_events = batch_as_events(*batch);
            expanded = &as_events;
        }
        sink->events(sink, sink->takes_columns ? batch : expanded);
    }
}

void sink_add_count(struct sink *chain, enum trace_counter counter, uint64_t amount)
{
    if (amount)
        CALL_EACH(chain, count, counter, amount);
}

void sink_open_spans(struct sink *chain, uint32_t process, const struct vector *spans)
{
    CALL_EACH(chain, open_spans, process, spans);
}

void sink_digest(struct sink *chain, const struct digest *digest)
{
    CALL_EACH(chain, digest, digest);
}

void sink_begun(struct sink *chain, const struct operation *operation)
{
    CALL_EACH(chain, begun, operation);
}

void sink_served(struct sink *chain, uint64_t transfer, uint64_t call)
{
    CALL_EACH(chain, served, transfer, call);
}

void sink_operation(struct sink *chain, const struct operation *operation)
{
    if (operation->site == NONE || !operation_is_in_range(operation)) {
        sink_add_count(chain, COUNTER_OVER_LIMIT, 1);
        return;
    }

    CALL_EACH(chain, operation, operation);
}

void sink_sums(struct sink *chain, const struct operation_sums *sums)
{
    CALL_EACH(chain, sums, sums);
}

void sink_open_operations(struct sink *chain, uint32_t process, const struct vector *operations)
{
    CALL_EACH(chain, open_operations, process, operations);
}

void sink_member_left(struct sink *chain, uint32_t member)
{
    if (member != NONE)
        CALL_EACH(chain, member_left, member);
}

void sink_note(struct sink *chain, const struct note *note)
{
    CALL_EACH(chain, note, note);
}

void operations_add(struct vector *operations, const struct operation *operation)
{
    if (operation->site == NONE || operation->member == NONE)
        return;

    struct operation *added = vector_append(operations, operation);
    if (added) {
        added->parts = NULL;
        added->part_count = 0;
    }
}

void instances_add(struct vector *instances, const struct instance *instance)
{
    if (instance->site != NONE && instance->track != NONE)
        vector_append(instances, instance);
}

bool instances_replace(struct vector *by_process, uint32_t process, const struct vector *spans)
{
    struct vector *kept = vector_reach(by_process, struct vector, process);
    if (!kept)
        return false;

    kept->count = 0;
    vector_each (spans, const struct instance, span)
        instances_add(kept, span);
    return true;
}
