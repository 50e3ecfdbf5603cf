/* Classifies a PyTorch trace's entries as kernels, copies or calls, by category and name. */
#include "import/kineto/kineto.h"

#include <string.h>

#include "event/calls.h"
#include "event/words.h"

static const struct category {
    const char *name;
    enum activity activity;
    gt_operation_type type;
} gpu_categories[] = {
    {"kernel", ACTIVITY_COMPUTE, GT_OPERATION_KERNEL_LAUNCH},
    {"gpu_memcpy", ACTIVITY_MEMORY, GT_OPERATION_MEMORY_TRANSFER},
    {"Memcpy", ACTIVITY_MEMORY, GT_OPERATION_MEMORY_TRANSFER},
    {"gpu_memset", ACTIVITY_MEMORY, GT_OPERATION_MEMORY_TRANSFER},
    {"Memset", ACTIVITY_MEMORY, GT_OPERATION_MEMORY_TRANSFER},
    {"cuda_sync", ACTIVITY_NONE, GT_OPERATION_SYNCHRONIZATION},
    {"gpu_user_annotation", ACTIVITY_NONE, GT_OPERATION_USER},
};

/* A copy's direction is that of the first row whose text is part of its name. */
static const struct name_pattern {
    const char *part;
    uint8_t direction;
} directions[] = {
    {"HtoD", GT_HOST_TO_DEVICE},         {"DtoH", GT_DEVICE_TO_HOST},
    {"DtoD", GT_DEVICE_TO_DEVICE},       {"PtoP", GT_PEER_TO_PEER},
    {"HtoH", GT_HOST_TO_HOST},           {"HostToDevice", GT_HOST_TO_DEVICE},
    {"DeviceToHost", GT_DEVICE_TO_HOST}, {"DeviceToDevice", GT_DEVICE_TO_DEVICE},
    {NULL, GT_DIRECTION_UNKNOWN},
};

static uint8_t direction_of(const char *name)
{
    const struct name_pattern *pattern = directions;
    while (pattern->part && !strstr(name, pattern->part))
        pattern++;
    return pattern->direction;
}

static struct site gpu_site(struct site site, const struct category *category)
{
    site.origin = ORIGIN_GPU;
    site.activity = (uint8_t)category->activity;
    site.type = operation_words[category->type];

    if (site.activity == ACTIVITY_MEMORY)
        site.direction = direction_of(site.name);
    if (site.activity == ACTIVITY_COMPUTE)
        kernel_classify(&site);
    return site;
}

enum kineto_role kineto_role(const struct site *site)
{
    if (site->activity == ACTIVITY_COMMUNICATION)
        return KINETO_COLLECTIVE;
    if (site->origin == ORIGIN_GPU)
        return text_compare(site->group, "cuda_sync") ? KINETO_OTHER : KINETO_SYNC;
    if (site->type == operation_words[GT_OPERATION_KERNEL_LAUNCH])
        return KINETO_LAUNCH;
    if (!strcmp(site->name, "record_param_comms"))
        return KINETO_RECORD;
    return strncmp(site->name, "nccl:", strlen("nccl:")) ? KINETO_OTHER : KINETO_ANNOTATION;
}

struct site kineto_site(const char *category, const char *name)
{
    struct site site = {.name = name, .group = *category ? category : NULL, .origin = ORIGIN_HOST};
    for (size_t i = 0; i < COUNT_OF(gpu_categories); i++)
        if (!strcasecmp(category, gpu_categories[i].name))
            return gpu_site(site, &gpu_categories[i]);

    if (!strcmp(category, origin_words[ORIGIN_DEVICE])) /* in gputap's own exports */
        return (struct site){.name = name, .origin = ORIGIN_DEVICE};

    site.type =
        operation_words[is_api_call_category(category) ? call_type(name) : GT_OPERATION_USER];
    return site;
}
