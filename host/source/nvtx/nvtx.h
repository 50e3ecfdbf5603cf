/* The NVTX source, which records ranges as host spans, and marks. It keeps its state even when
 * there is no trace, since handles and depths have to be right when one starts. */
#ifndef SOURCE_NVTX_NVTX_H
#define SOURCE_NVTX_NVTX_H

#include <gputap/host/span.h>

#include "source/nvtx/api.h"

/* Fills the tables of one copy of NVTX. `is_tracing` is asked before each range and mark. */
bool nvtx_connect(nvtx_get_exports *get_exports, bool (*is_tracing)(void));

/* What follows is for the source's own files. */

/* names.c. What these return lasts as long as the process. */
struct nvtx_domain {
    const char *name;
    uint32_t number; /* small, and 0 for the default one */
};

void nvtx_names_start(void);
const struct nvtx_domain *nvtx_domain_named(const char *name);
const char *nvtx_keep_text(const char *text);
void nvtx_category_set_name(uint32_t domain, uint32_t category, const char *name);
const char *nvtx_category_name(uint32_t domain, uint32_t category);

/* nvtx.c */
gt_span nvtx_begin(const struct nvtx_domain *domain, const struct nvtx_event *event);

/* ranges.c. It calls nvtx_begin only if there is room to keep the range. */
void nvtx_ranges_start(void);
int nvtx_push(const struct nvtx_domain *domain, const struct nvtx_event *event);
int nvtx_pop(uint32_t domain);
uint64_t nvtx_start(const struct nvtx_domain *domain, const struct nvtx_event *event);
void nvtx_end(uint64_t id);

#endif
