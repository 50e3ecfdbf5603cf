/* Says where each column of the table of events gets its values. What was not measured is null. */
#include "export/table/columns.h"

#include "event/words.h"
#include "export/spool/spool.h"

#define OF_SITE(column, text)                                 \
    static const char *site_##column(const struct site *site) \
    {                                                         \
        return text;                                          \
    }

#define OF_TRACK(column, text)                                                       \
    static const char *track_##column(const struct row_context *context, char *room) \
    {                                                                                \
        (void)room;                                                                  \
        return text;                                                                 \
    }

#define OF_BATCH(column, condition, value)                                 \
    static struct number batch_##column(const struct row_context *context) \
    {                                                                      \
        return (struct number){condition, (uint64_t)(value)};              \
    }

#define OF_EVENT(column, condition, value)                                                       \
    static struct number event_##column##_of(const struct row_context *context,                  \
                                             const struct event *event, const struct site *site) \
    {                                                                                            \
        (void)context, (void)event, (void)site;                                                  \
        return (struct number){condition, (uint64_t)(value)};                                    \
    }

static bool is_lane(const struct row_context *context)
{
    return context->track->origin == ORIGIN_DEVICE;
}

static bool is_message(const struct event *event)
{
    return event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE ||
           event->kind == EVENT_DELIVERY;
}

static bool has_value(const struct event *event)
{
    return (event->flags & EVENT_HAS_VALUE) &&
           (event->kind == EVENT_SPAN || event->kind == EVENT_MARK);
}

static uint64_t own_flops(const struct event *event)
{
    return event->flags & EVENT_HAS_FLOPS ? event->value : 0;
}

static const char *track_track(const struct row_context *context, char *room)
{
    catalog_describe_track(context->track, room, NAME_MAX_BYTES);
    return room;
}

static struct number batch_gpu(const struct row_context *context)
{
    const struct track *track = context->track;
    const struct device *device = catalog_device(context->catalog, track->device);
    if (device)
        return (struct number){device->key.backend != GT_BACKEND_CPU,
                               (uint64_t)device->key.ordinal};

    bool is_stream = track->origin == ORIGIN_GPU && !track_is_nccl(track);
    return (struct number){is_stream && track->gpu_plus_one, track->gpu_plus_one - 1};
}

OF_SITE(name, site->name)
OF_SITE(kind, kind_words[site->kind])
OF_SITE(origin, origin_words[site->origin])
OF_SITE(kernel, site->origin == ORIGIN_DEVICE ? site->group : NULL)
OF_SITE(category, site->origin == ORIGIN_DEVICE ? NULL : site->group)
OF_SITE(class, site->kind == EVENT_SPAN ? site_class_words[site->site_class] : NULL)
OF_SITE(file, site->file)
OF_SITE(type, site->type)
OF_SITE(direction, direction_words[site->direction])

OF_TRACK(role, is_lane(context) ? context->track->role : NULL)
OF_TRACK(host, context->process->host)
OF_TRACK(trace, context->process->file)

OF_BATCH(rank, true, context->process->rank)
OF_BATCH(pid, context->process->pid > 0, context->process->pid)
OF_BATCH(tap, is_lane(context), context->track->tap)
OF_BATCH(lane, is_lane(context), context->track->number)
OF_BATCH(block, context->place.block >= 0, context->place.block)
OF_BATCH(thread, context->place.thread >= 0, context->place.thread)
OF_BATCH(sm, context->place.sm >= 0, context->place.sm)
OF_BATCH(open, true, context->is_open)

OF_EVENT(start, true, process_shared_ns(context->process, context->epoch_offset_ns, event->time_ns))
OF_EVENT(duration, event_has_duration(event->kind) && !context->is_open, event->duration_ns)
OF_EVENT(self, event->kind == EVENT_SPAN && !context->is_open && is_lane(context),
         event->duration_ns - event->nested_ns)
OF_EVENT(age, context->is_open && event->duration_ns, event->duration_ns)
OF_EVENT(turns, event_is_accumulated(event), event_turns(event))
OF_EVENT(value, has_value(event), event->value)
OF_EVENT(counter, event->kind == EVENT_COUNTER, event->value)
OF_EVENT(priority, is_message(event), event->value)
OF_EVENT(level, event->kind == EVENT_LOG && event->value && event->value < LEVELS, event->value - 1)
OF_EVENT(bytes, event_bytes(event) || site->bytes,
         event_bytes(event) + site->bytes * event_turns(event))
OF_EVENT(flops, own_flops(event) || site->flops,
         own_flops(event) + site->flops * event_turns(event))
OF_EVENT(line, site->line, site->line)
OF_EVENT(cycles, (event->flags & EVENT_IN_CYCLES) && !event_is_accumulated(event), event->cycles)
OF_EVENT(id, event->id || is_message(event), event->id)
OF_EVENT(channel, event->flags &EVENT_HAS_CHANNEL, event->channel)
OF_EVENT(failed, true, (event->flags & EVENT_FAILED) != 0)

/* The names and types are part of the format of exports. */
const struct column table_columns[] = {
    {"name", COLUMN_NAME, .of_site = site_name},
    {"start_ns", COLUMN_INT, .of_event = event_start_of},
    {"duration_ns", COLUMN_INT, .of_event = event_duration_of},
    {"self_ns", COLUMN_INT, .of_event = event_self_of},
    {"kind", COLUMN_NAME, .of_site = site_kind},
    {"origin", COLUMN_NAME, .of_site = site_origin},
    {"kernel", COLUMN_NAME, .of_site = site_kernel},
    {"category", COLUMN_NAME, .of_site = site_category},
    {"class", COLUMN_NAME, .of_site = site_class},
    {"type", COLUMN_NAME, .of_site = site_type},
    {"direction", COLUMN_NAME, .of_site = site_direction},
    {"file", COLUMN_NAME, .of_site = site_file},
    {"line", COLUMN_INT, .of_event = event_line_of},

    {"rank", COLUMN_INT, .of_batch = batch_rank},
    {"host", COLUMN_NAME, .of_track = track_host},
    {"pid", COLUMN_INT, .of_batch = batch_pid},
    {"trace", COLUMN_NAME, .of_track = track_trace},
    {"gpu", COLUMN_INT, .of_batch = batch_gpu},
    {"track", COLUMN_NAME, .of_track = track_track},
    {"role", COLUMN_NAME, .of_track = track_role},
    {"tap", COLUMN_INT, .of_batch = batch_tap},
    {"lane", COLUMN_INT, .of_batch = batch_lane},
    {"block", COLUMN_INT, .of_batch = batch_block},
    {"thread", COLUMN_INT, .of_batch = batch_thread},
    {"sm", COLUMN_INT, .of_batch = batch_sm},

    {"value", COLUMN_UINT, .of_event = event_value_of},
    {"bytes", COLUMN_UINT, .of_event = event_bytes_of},
    {"flops", COLUMN_UINT, .of_event = event_flops_of},
    {"cycles", COLUMN_UINT, .of_event = event_cycles_of},
    {"turns", COLUMN_INT, .of_event = event_turns_of},
    {"id", COLUMN_UINT, .of_event = event_id_of},
    {"channel", COLUMN_INT, .of_event = event_channel_of},
    {"counter", COLUMN_INT, .of_event = event_counter_of},
    {"priority", COLUMN_UINT, .of_event = event_priority_of},
    {"level", COLUMN_NAME, .of_event = event_level_of, .words = level_words + 1, LEVELS - 1},
    {"failed", COLUMN_BOOL, .of_event = event_failed_of},
    {"open", COLUMN_BOOL, .of_batch = batch_open},
    {"age_ns", COLUMN_INT, .of_event = event_age_of},
    {"arguments", .type = COLUMN_ARGUMENTS},
};

const size_t table_column_count = COUNT_OF(table_columns);

_Static_assert(COUNT_OF(table_columns) <= MAX_COLUMNS, "raise MAX_COLUMNS");
