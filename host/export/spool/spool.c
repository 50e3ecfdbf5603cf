/* Collects a job's events in an external sort, and puts all its ranks' times on one clock. */
#include "export/spool/spool.h"

#include <errno.h>
#include <unistd.h>

#include "event/details.h"

static struct spool *spool_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct spool, sink);
}

int spool_compare_keys(const void *a, const void *b)
{
    const struct spool_key *first = a;
    const struct spool_key *second = b;
    if (first->track != second->track)
        return COMPARE(first->track, second->track);
    if (first->section != second->section)
        return COMPARE(first->section, second->section);
    if (first->time_ns != second->time_ns)
        return COMPARE(first->time_ns, second->time_ns);
    if (first->duration_ns != second->duration_ns)
        return COMPARE(second->duration_ns, first->duration_ns);
    return COMPARE(first->serial, second->serial);
}

static void add(struct spool *spool, struct spooled *spooled)
{
    struct spool_extent *extent =
        vector_reach(&spool->extents, struct spool_extent, spooled->key.track);
    if (!extent) {
        spool->error = ENOMEM;
        return;
    }

    if (extent->count++ == 0)
        extent->first_ns = extent->last_ns = spooled->key.time_ns;
    extent->first_ns = MIN(extent->first_ns, spooled->key.time_ns);
    extent->last_ns = MAX(extent->last_ns, spooled->key.time_ns + spooled->event.duration_ns);

    spooled->key.serial = spool->count++;
    sorter_add(&spool->events, spooled);
    if (spool->added)
        spool->added(spool, spooled);
}

static void keep_details(struct spool *spool, struct spooled *spooled, struct reader details)
{
    if (!details.left || spool->error)
        return;

    if ((!spool->details_file && !(spool->details_file = scratch_file_open())) ||
        fwrite(details.next, details.left, 1, spool->details_file) != 1) {
        spool->error = errno;
        return;
    }
    spooled->details_at = spool->details_size;
    spooled->details_size = details.left;
    if (spooled->details_at != spool->details_size || spooled->details_size != details.left)
        spool->error = EFBIG;
    spool->details_size += details.left;
}

static void take_events(struct sink *sink, const struct batch *batch)
{
    struct spool *spool = spool_of(sink);
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        struct spooled kept = {
            .key = {.time_ns = event->time_ns,
                    .duration_ns = event_has_duration(event->kind) ? event->duration_ns : 0,
                    .track = batch->track},
            .event = *event,
            .place = batch->place,
        };
        kept.event.duration_ns = kept.key.duration_ns;
        if (event->kind == EVENT_DELIVERY)
            kept.key.section = SECTION_DELIVERIES;
        if (event->kind == EVENT_COUNTER)
            kept.key.section = SECTION_COUNTERS + event->site;
        if (sink->wants_arguments)
            keep_details(spool, &kept, details_of(batch, event));
        add(spool, &kept);
    }
}

static void take_count(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    spool_of(sink)->counters[counter] += amount;
}

static void take_open_spans(struct sink *sink, uint32_t process, const struct vector *spans)
{
    if (!instances_replace(&spool_of(sink)->open, process, spans))
        spool_of(sink)->error = ENOMEM;
}

void spool_init(struct spool *spool, const struct catalog *catalog)
{
    *spool = (struct spool){
        .sink = {.events = take_events, .count = take_count, .open_spans = take_open_spans},
        .catalog = catalog,
        .events = SORTER_OF(struct spooled, spool_compare_keys),
    };
}

static void add_open(struct spool *spool, const struct instance *span)
{
    struct spooled kept = {
        .key = {.time_ns = span->time_ns, .duration_ns = SPOOL_OPEN, .track = span->track},
        .event = {.time_ns = span->time_ns,
                  .duration_ns = MAX(span->duration_ns, 0),
                  .value = span->value,
                  .site = span->site,
                  .flags = span->has_value ? EVENT_HAS_VALUE : 0},
        .place = span->place,
    };
    add(spool, &kept);
}

int64_t shared_epoch_offset_ns(const struct catalog *catalog)
{
    const struct process *first = NULL;
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++) {
        const struct process *process = catalog_process(catalog, number);
        if (!process_has_wall_clock(process))
            continue;
        if (process->alignment.source)
            return process->epoch_offset_ns - process->alignment.first.offset_ns;
        first = first ? first : process;
    }
    return first ? first->epoch_offset_ns : 0;
}

void spool_close(struct spool *spool)
{
    vector_each (&spool->open, const struct vector, spans)
        vector_each (spans, const struct instance, span)
            add_open(spool, span);
    if (spool->details_file && fflush(spool->details_file) != 0)
        spool->error = errno;

    spool->epoch_offset_ns = shared_epoch_offset_ns(spool->catalog);
    spool->first_ns = spool->count ? INT64_MAX : 0;
    spool->last_ns = spool->count ? INT64_MIN : 0;
    for (uint32_t track = 0; track < spool->extents.count; track++) {
        const struct spool_extent *extent = vector_at(&spool->extents, struct spool_extent, track);
        if (extent->count) {
            spool->first_ns = MIN(spool->first_ns, spool_shared_ns(spool, track, extent->first_ns));
            spool->last_ns = MAX(spool->last_ns, spool_shared_ns(spool, track, extent->last_ns));
        }
    }
}

int64_t process_shared_ns(const struct process *process, int64_t epoch_offset_ns, int64_t time_ns)
{
    int128 shared_ns = time_ns;
    if (process->alignment.source)
        shared_ns += alignment_offset_ns(&process->alignment, time_ns);
    else if (process_has_wall_clock(process))
        shared_ns += (int128)process->epoch_offset_ns - epoch_offset_ns;
    return (int64_t)CLAMP(shared_ns, -EVENT_TIME_LIMIT_NS, EVENT_TIME_LIMIT_NS);
}

int64_t spool_process_ns(const struct spool *spool, uint32_t number, int64_t time_ns)
{
    return process_shared_ns(catalog_process(spool->catalog, number), spool->epoch_offset_ns,
                             time_ns);
}

int64_t spool_shared_ns(const struct spool *spool, uint32_t track, int64_t time_ns)
{
    return spool_process_ns(spool, catalog_track(spool->catalog, track)->process, time_ns);
}

const struct spooled *spool_next(struct spool *spool)
{
    return spool->error ? NULL : sorter_next(&spool->events);
}

struct reader spool_details(struct spool *spool, const struct spooled *spooled)
{
    size_t size = spooled->details_size;
    if (!size)
        return (struct reader){0};

    uint8_t *bytes = buffer_reserve(&spool->details, size);
    if (bytes && pread(fileno(spool->details_file), bytes, size, (off_t)spooled->details_at) ==
                     (ssize_t)size)
        return (struct reader){bytes, size, false};

    spool->error = bytes ? EIO : ENOMEM;
    return (struct reader){0};
}

gt_status spool_status(const struct spool *spool)
{
    return spool->error ? scratch_file_status(spool->error) : sorter_status(&spool->events);
}

void spool_free(struct spool *spool)
{
    vector_free_nested(&spool->open);
    vector_free(&spool->extents);
    sorter_free(&spool->events);
    buffer_free(&spool->details);
    if (spool->details_file)
        fclose(spool->details_file);
}
