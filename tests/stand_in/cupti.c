/* The stand-in CUPTI's callbacks, and what it leaves to the real one. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in/cupti_parts.h"

enum { MAX_CALLBACKS = 2048 };

static CUpti_CallbackFunc subscribed;
static void *subscribed_data;
static bool is_attached;
static _Thread_local bool is_in_exit_callback;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_CALLBACKS];
static const char *names[RUNTIME + 1][MAX_CALLBACKS];

static void *find_real(const char *name)
{
    static void *library;
    library = library ? library : dlopen(REAL_CUPTI, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library && dlsym(library, name));
    return dlsym(library, name);
}

#define RETURN_REAL(function, ...)          \
    __typeof__(function) *real;             \
    *(void **)&real = find_real(#function); \
    return real(__VA_ARGS__)

CUptiResult cuptiGetVersion(uint32_t *version)
{
    RETURN_REAL(cuptiGetVersion, version);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    RETURN_REAL(cuptiGetResultString, result, str);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    RETURN_REAL(cuptiGetCallbackName, domain, cbid, name);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    RETURN_REAL(cuptiActivityGetNextRecord, buffer, validBufferSizeBytes, record);
}

/* The runtime's names end with the version that brought them. */
static bool is_named(const char *name, const struct traced_call *call)
{
    size_t length = strlen(call->function);
    return name && !strncmp(name, call->function, length) &&
           (call->domain == RUNTIME ? !strncmp(name + length, "_v", 2) : !name[length]);
}

/* Only a launch has a symbol; for the rest the field may hold anything. */
static void report_call(const struct traced_call *call, bool enters)
{
    uint32_t which = 0;
    while (which < MAX_CALLBACKS && !is_named(names[call->domain][which], call))
        which++;
    if (!subscribed || which == MAX_CALLBACKS || !enabled[call->domain][which])
        return;

    /* Only the tool is told of this error, so the program goes on. */
    const char *error = getenv("STAND_IN_CUPTI_WAIT_ERROR");
    int result = error && strstr(call->function, "Synchronize") ? (int)strtol(error, NULL, 10) : 0;
    CUpti_CallbackData data = {.callbackSite = enters ? CUPTI_API_ENTER : CUPTI_API_EXIT,
                               .functionName = call->function,
                               .functionReturnValue = enters ? (void *)1 : &result,
                               .symbolName = call->kernel ? call->kernel : (const char *)1,
                               .correlationId = call->id};
    is_in_exit_callback = !enters;
    subscribed(subscribed_data, (CUpti_CallbackDomain)call->domain, which, &data);
    is_in_exit_callback = false;
}

static void report_resource(CUpti_CallbackId which, void *descriptor)
{
    if (subscribed && enabled[CUPTI_CB_DOMAIN_RESOURCE][which])
        subscribed(subscribed_data, CUPTI_CB_DOMAIN_RESOURCE, which,
                   &(CUpti_ResourceData){.resourceDescriptor = descriptor});
}

static void report_start(void)
{
    report_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
    if (getenv("STAND_IN_CUPTI_SAMPLES")) {
        report_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                        &(CUpti_ModuleResourceData){.moduleId = 3, .cubinSize = 5000});
        activity_add_samples();
    }
}

void cupti_attach(void)
{
    static const struct stand_in_tool tool = {report_call, report_start, activity_queued,
                                              activity_running, activity_ended};
    stand_in_tool = &tool;
    is_attached = true;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    static bool has_started_driver;
    if (getenv("STAND_IN_CUPTI_STARTS") && !has_started_driver) {
        has_started_driver = true;
        cuInit(0);
    }
    if (subscribed || getenv("STAND_IN_CUPTI_TAKEN"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;

    subscribed = callback;
    subscribed_data = userdata;
    cupti_attach();
    *subscriber = (CUpti_SubscriberHandle)enabled;
    return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 130000
/* As CUPTI's manual says, the two interfaces cannot be mixed. */
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                              void *userdata, CUpti_SubscriberParams *pParams)
{
    (void)callback, (void)userdata, (void)pParams;
    *subscriber = NULL;
    return is_attached ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiFinalize(void)
{
    REQUIRE(is_in_exit_callback);
    subscribed = NULL;
    memset(enabled, 0, sizeof enabled);
    activity_reset();
    is_attached = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    REQUIRE(subscribed && subscriber == (CUpti_SubscriberHandle)enabled);
    subscribed = NULL;
    memset(enabled, 0, sizeof enabled);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    REQUIRE(subscribed && subscriber == (CUpti_SubscriberHandle)enabled && cbid < MAX_CALLBACKS);
    if (enable && (int)domain <= RUNTIME)
        REQUIRE(cuptiGetCallbackName(domain, cbid, &names[domain][cbid]) == CUPTI_SUCCESS);
    enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

static void enable_domain(bool enable, CUpti_SubscriberHandle subscriber, int domain)
{
    REQUIRE(subscribed && subscriber == (CUpti_SubscriberHandle)enabled);
    for (uint32_t cbid = 1; cbid < MAX_CALLBACKS; cbid++) {
        if (domain <= RUNTIME)
            cuptiGetCallbackName((CUpti_CallbackDomain)domain, cbid, &names[domain][cbid]);
        enabled[domain][cbid] = enable;
    }
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    if (domain >= CUPTI_CB_DOMAIN_SIZE)
        return CUPTI_ERROR_INVALID_PARAMETER;
    enable_domain(enable, subscriber, (int)domain);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
    for (int domain = 1; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        enable_domain(enable, subscriber, domain);
    return CUPTI_SUCCESS;
}
