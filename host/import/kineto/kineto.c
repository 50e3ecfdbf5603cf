/* Classifies a PyTorch trace's entries as kernels, copies or calls, by category and name. */
#include "import/kineto/kineto.h"

#include <string.h>

#include "event/calls.h"
#include "event/communication.h"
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
    {"H2D", GT_HOST_TO_DEVICE},          {"D2H", GT_DEVICE_TO_HOST},
    {"D2D", GT_DEVICE_TO_DEVICE},        {"P2P", GT_PEER_TO_PEER},
    {NULL, GT_DIRECTION_UNKNOWN},
};

static uint8_t direction_of(const char *name)
{
    const struct name_pattern *pattern = directions;
    while (pattern->part && !strstr(name, pattern->part))
        pattern++;
    return pattern->direction;
}

static struct site gpu_site(struct site site, const struct category *category, const char *patterns)
{
    site.origin = ORIGIN_GPU;
    site.activity = (uint8_t)category->activity;
    site.type = operation_words[category->type];

    if (site.activity == ACTIVITY_MEMORY)
        site.direction = direction_of(site.name);
    kernel_classify(&site, patterns);
    return site;
}

bool kineto_is_operator(const char *category)
{
    return !text_compare(category, "cpu_op") || !text_compare(category, "Operator");
}

bool kineto_is_gpu_work(const char *category)
{
    for (size_t i = 0; i < COUNT_OF(gpu_categories); i++)
        if (!strcasecmp(category, gpu_categories[i].name))
            return gpu_categories[i].activity != ACTIVITY_NONE;
    return false;
}

bool kineto_make_communication(struct catalog *catalog, struct event *kernel)
{
    struct site site = *catalog_site(catalog, kernel->site);
    if (kernel_is_local(site.name) ||
        communication_by_user(catalog->communication, site.name) == USER_SAYS_COMPUTE)
        return false;

    kernel_make_communication(&site);
    uint32_t number = catalog_add_site(catalog, site);
    kernel->site = number != NONE ? number : kernel->site;
    return number != NONE;
}

/* A user's annotation may surround anything, so it counts only if the user says so. */
const char *kineto_function(const struct site *site, const char *patterns)
{
    bool counts = kineto_is_operator(site->group) || kineto_role(site) == KINETO_ANNOTATION ||
                  (!text_compare(site->group, "user_annotation") &&
                   communication_by_user(patterns, site->name));
    return counts ? function_of_operator(site->name, patterns) : NULL;
}

enum kineto_role kineto_role(const struct site *site)
{
    if (site->activity == ACTIVITY_COMMUNICATION)
        return KINETO_COLLECTIVE;
    if (site->activity == ACTIVITY_COMPUTE)
        return KINETO_KERNEL;
    if (site->origin == ORIGIN_GPU)
        return text_compare(site->group, "cuda_sync") ? KINETO_OTHER : KINETO_SYNC;
    if (site->type == operation_words[GT_OPERATION_KERNEL_LAUNCH])
        return KINETO_LAUNCH;
    if (!strcmp(site->name, "record_param_comms"))
        return KINETO_RECORD;
    if (!strncmp(site->name, "nccl:", strlen("nccl:")))
        return KINETO_ANNOTATION;
    return kineto_is_operator(site->group) ? KINETO_OPERATOR : KINETO_OTHER;
}

struct site kineto_site(const char *category, const char *name, const char *patterns)
{
    struct site site = {.name = name, .group = *category ? category : NULL, .origin = ORIGIN_HOST};
    for (size_t i = 0; i < COUNT_OF(gpu_categories); i++)
        if (!strcasecmp(category, gpu_categories[i].name))
            return gpu_site(site, &gpu_categories[i], patterns);

    if (!strcmp(category, origin_words[ORIGIN_DEVICE])) /* in gputap's own exports */
        return (struct site){.name = name, .origin = ORIGIN_DEVICE};

    site.type =
        operation_words[is_api_call_category(category) ? call_type(name) : GT_OPERATION_USER];
    return site;
}
