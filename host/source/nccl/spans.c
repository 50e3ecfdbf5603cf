/* Keeps the events that NCCL has started and not yet stopped, by their handles. */
#include <stdlib.h>

#include "source/nccl/state.h"

struct fixed_site {
    const char *names[2];
    uint32_t number; /* the site's number + 1, or 0 until it has one */
};

uint32_t nccl_fixed_site(struct nccl *nccl, const char *category, const char *name)
{
    const char *names[] = {category, name};
    struct fixed_site *site =
        table_row(&nccl->fixed_sites, table_intern(&nccl->fixed_sites, (const void *)names,
                                                   sizeof names, sizeof *site));
    if (site && !site->number) {
        bool on_gpu = text_compare(category, "GPU") == 0;
        struct site entry = {
            .name = name, .group = category, .origin = on_gpu ? ORIGIN_GPU : ORIGIN_HOST};
        site->number = catalog_add_site(nccl->catalog, entry) + 1;
    }
    return site ? site->number - 1 : NONE;
}

void *nccl_find(struct nccl *nccl, struct id_map *map, uint64_t handle)
{
    void *found = id_map_find(map, handle);
    if (found || !host_threads_catch_up(nccl->threads, handle))
        return found;
    return id_map_find(map, handle);
}

void nccl_drop_all_spans(struct nccl *nccl)
{
    for (size_t i = 0; i < nccl->spans.slot_count; i++)
        free(nccl->spans.slots[i].value);
    id_map_free(&nccl->spans);
}

struct span *nccl_add_span(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = malloc(sizeof *span);
    if (!span || !id_map_add(&nccl->spans, record->id, span)) {
        free(span);
        sink_add_count(nccl->sink, COUNTER_OVER_LIMIT, 1);
        return NULL;
    }

    *span = (struct span){.context = record->amount,
                          .parent = record->parent,
                          .id = record->id,
                          .site = NONE,
                          .track = NONE,
                          .since_ns = record->time_ns};
    return span;
}

struct span *nccl_span_of(struct nccl *nccl, const struct host_record *record)
{
    struct span *span = nccl_find(nccl, &nccl->spans, record->id);
    if (!span)
        sink_add_count(nccl->sink, COUNTER_UNPAIRED, 1);
    return span;
}

void nccl_drop_span(struct nccl *nccl, uint64_t handle)
{
    free(id_map_take(&nccl->spans, handle));
}

void nccl_end_phase(struct nccl *nccl, struct span *span, int64_t end_ns, struct event rest)
{
    rest.time_ns = span->since_ns;
    rest.duration_ns = MAX(end_ns - span->since_ns, 0);
    rest.id = span->id;
    rest.site = span->site;
    if (span->site != NONE && span->track != NONE)
        track_batches_add(&nccl->batches, span->track, &rest, &nccl->details);

    buffer_clear(&nccl->details);
    span->since_ns = end_ns;
}
