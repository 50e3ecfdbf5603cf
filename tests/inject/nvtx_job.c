/* A program that knows NVTX and not gputap. Its argument names a scenario, and it fails if NVTX
 * returns a wrong depth. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/program.h"

#define EVENT(...)             \
    (&(nvtxEventAttributes_t){ \
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, __VA_ARGS__})
#define NAMED(name) .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (name)
#define REGISTERED(handle) \
    .messageType = NVTX_MESSAGE_TYPE_REGISTERED, .message.registered = (handle)
#define PAYLOAD(type, field, value) \
    .payloadType = NVTX_PAYLOAD_TYPE_##type, .payload.field = (value)

int library_push(void);

static void on_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, run, argument) == 0 && pthread_join(thread, NULL) == 0);
}

static void stacks(void)
{
    nvtxDomainHandle_t solver = nvtxDomainCreateW(L"solver");
    EXPECT(nvtxRangePop() < 0);
    EXPECT(nvtxRangePushA("outer") == 0);
    EXPECT(nvtxDomainRangePushEx(solver, EVENT(NAMED("solve"))) == 0);
    EXPECT(nvtxRangePushW(L"wide \u00e9\U0001F600") == 1);
    EXPECT(nvtxDomainRangePushEx(NULL, EVENT(NAMED("innermost"))) == 2);
    EXPECT(library_push() == 1);
    EXPECT(nvtxRangePop() == 2);
    EXPECT(nvtxRangePop() == 1);
    EXPECT(nvtxRangePop() == 0);
    EXPECT(nvtxRangePop() < 0);

    sleep_ms(20);
    EXPECT(nvtxDomainRangePop(solver) == 1);
    EXPECT(nvtxDomainRangePop(solver) == 0);
    nvtxDomainDestroy(solver);
    nvtxRangePushA("left open");
}

static void forms(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");
    nvtxNameCategoryA(1, "narrow type");
    nvtxNameCategoryW(2, L"wide type");
    nvtxDomainNameCategoryA(io, 1, "reading");
    nvtxDomainNameCategoryW(io, 2, L"writing");

    char text[] = "registered";
    nvtxStringHandle_t narrow = nvtxDomainRegisterStringA(io, text);
    nvtxStringHandle_t wide = nvtxDomainRegisterStringW(io, L"registered wide");
    text[0] = '?';

    nvtxMarkA("mark");
    nvtxMarkW(L"wide mark");
    nvtxMarkEx(EVENT(NAMED("float"), PAYLOAD(FLOAT, fValue, 0.5F), .category = 1));
    nvtxDomainMarkEx(io, EVENT(NAMED("int32"), PAYLOAD(INT32, iValue, -3), .category = 9));
    nvtxRangeEnd(nvtxRangeStartA("started"));
    nvtxRangeEnd(nvtxRangeStartW(L"started wide"));
    nvtxRangeEnd(nvtxRangeStartEx(EVENT(NAMED("double"), PAYLOAD(DOUBLE, dValue, 2.25))));
    nvtxRangePushEx(EVENT(NAMED("uint32"), PAYLOAD(UNSIGNED_INT32, uiValue, 7), .category = 2));
    nvtxRangePop();
    nvtxDomainRangeEnd(io, nvtxDomainRangeStartEx(io, EVENT(REGISTERED(narrow), .category = 1,
                                                            PAYLOAD(INT64, llValue, -5))));
    nvtxDomainRangePushEx(
        io, EVENT(REGISTERED(wide), .category = 2, PAYLOAD(UNSIGNED_INT64, ullValue, UINT64_MAX)));
    nvtxDomainRangePop(io);

    nvtxMarkA(NULL);
    nvtxMarkEx(NULL);
    nvtxRangeEnd(0);
    nvtxRangeEnd(12345);
}

static void *ends_range(void *id)
{
    nvtxNameOsThreadW((uint32_t)pthread_self(), L"named first");
    EXPECT(nvtxRangePushA("never popped") == 0);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

/* The pause lets its mark reach the file before the name is given. */
static void *named_last(void *unused)
{
    nvtxMarkA("before the name");
    sleep_ms(300);
    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "named last");
    return unused;
}

static void *names_main_thread(void *unused)
{
    nvtxResourceAttributes_t thread = {.version = NVTX_VERSION,
                                       .size = NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                                       .identifierType = NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE,
                                       .identifier.ullValue = (uint64_t)getpid(),
                                       NAMED("named by another")};
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(NULL, &thread));
    return unused;
}

static void threads(void)
{
    nvtxRangePushA("main");
    nvtxRangeId_t id = nvtxRangeStartA("handed over");
    on_thread(ends_range, &id);
    on_thread(named_last, NULL);
    on_thread(names_main_thread, NULL);
    EXPECT(nvtxRangePop() == 0);
}

static void forks(void)
{
    nvtxRangePushA("pushed before");
    nvtxRangeId_t id = nvtxRangeStartA("started before");
    pid_t child = fork();
    EXPECT(nvtxRangePushA(child ? "parent" : "child") == 1);
    EXPECT(nvtxRangePop() == 1);
    EXPECT(nvtxRangePop() == 0);
    nvtxRangeEnd(id);
    if (!child)
        _exit(0);

    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void floods(void)
{
    for (int depth = 0; depth < 1500; depth++)
        EXPECT(nvtxRangePushA("deep") == depth);
    for (int depth = 1500; depth > 0; depth--)
        EXPECT(nvtxRangePop() == depth - 1);

    nvtxStringHandle_t last = NULL;
    for (int i = 0; i < 2000; i++) {
        char text[8192];
        snprintf(text, sizeof text, "%8000d", i);
        last = nvtxDomainRegisterStringA(NULL, text);
    }
    nvtxMarkEx(EVENT(REGISTERED(last)));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"stacks", stacks},
                     {"forms", forms},
                     {"threads", threads},
                     {"forks", forks},
                     {"floods", floods}};

    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}
