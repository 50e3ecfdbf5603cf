/* Declares the part of CUPTI that gputap uses, so that building needs no toolkit. Each struct is
 * the start of CUPTI's own, to which later versions only append. */
#ifndef SOURCE_CUPTI_API_H
#define SOURCE_CUPTI_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    CUPTI_NOT_STARTED = 15,
    CUPTI_TAKEN = 39,
    CUPTI_NO_MORE_RECORDS = 12,
    CUPTI_FORCED = 1,

    CUPTI_DRIVER_CALLS = 1,
    CUPTI_RUNTIME_CALLS = 2,
    CUPTI_RESOURCES = 3,
    CUPTI_ENTER = 0,
    CUPTI_DRIVER_STARTED = 5,
    CUPTI_MODULE_LOADED = 6,

    CUPTI_COPY = 1,
    CUPTI_FILL = 2,
    CUPTI_KERNEL = 10,
    CUPTI_OVERHEAD = 17,
    CUPTI_PEER_COPY = 22,
    CUPTI_EVENT = 36,
    CUPTI_WAIT = 38,
    CUPTI_MEMORY = 49,
    CUPTI_JIT = 52,

    CUPTI_ALLOCATED = 1,
    CUPTI_JIT_COMPILE = 3,
    CUPTI_COMPILING = 1,
    CUPTI_LOADING_MODULE = 0x40000,
    CUPTI_LOADING_FUNCTION = 0x50000,
    CUPTI_QUEUE_FULL = 0x60000
};

/* These are values of cuptiGetVersion. CUDA 12.0 and 12.1 give that of 11.8, though later headers
 * list 19 for them. */
enum { CUPTI_11_8 = 18, CUPTI_12_6 = 24, CUPTI_12_9 = 27 };

struct cupti_call {
    int site;
    const char *function;
    const void *parameters;
    void *result;
    const char *kernel; /* set only for a launch */
    void *context;
    uint32_t context_id;
    uint64_t *scratch;
    uint32_t id;
};

struct cupti_resource {
    void *context;
    void *handle;
    void *descriptor;
};

struct cupti_module {
    uint32_t id;
    size_t bytes;
};

struct cupti_kernel {
    int kind;
    uint16_t unused;
    uint16_t registers;
    int caching[2];
    uint64_t start_ns, end_ns, completed_ns;
    uint32_t device, context, stream;
    int32_t grid[3], block[3];
    int32_t static_shared_bytes, dynamic_shared_bytes;
    uint32_t local_bytes[2];
    uint32_t id;
    int64_t grid_id;
    const char *name;
    uint64_t more[5];
    int shared_limit;
    uint32_t graph;
};

struct cupti_copy {
    int kind;
    uint8_t way, from, to, flags;
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, context, stream, id;
};

struct cupti_peer_copy {
    int kind;
    uint8_t way, from, to, flags;
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, context, stream, from_device, from_context, to_device, to_context, id;
};

struct cupti_fill {
    int kind;
    uint32_t value;
    uint64_t bytes, start_ns, end_ns;
    uint32_t device, context, stream, id;
    uint16_t flags, memory;
};

struct cupti_wait {
    int kind, type;
    uint64_t start_ns, end_ns;
    uint32_t id, context, stream, event;
    uint64_t recording; /* from 12.9, like all of struct cupti_event */
};

struct cupti_event {
    int kind;
    uint32_t id, context, stream, event, unused, device;
    uint64_t more[2];
    uint64_t recording;
};

struct cupti_memory {
    int kind, operation, memory;
    uint32_t id;
    uint64_t address, bytes, time_ns, caller;
    uint32_t process, device, context;
};

struct cupti_jit {
    int kind, entry, operation;
    uint32_t device;
    uint64_t start_ns, end_ns;
    uint32_t id;
};

struct cupti_overhead {
    int kind, cause, object[4];
    uint64_t start_ns, end_ns;
    uint32_t id; /* from 12.9 */
};

typedef void cupti_callback(void *unused, int domain, uint32_t which, const void *data);
typedef void cupti_buffer_request(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void cupti_buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used);
typedef uint64_t cupti_clock(void);

/* Each function returns a CUptiResult, 0 for success. */

/* clang-format off */

/* With these, two tools would disturb each other: X(name, (parameters), (arguments)) */
#define CUPTI_SHARED_FUNCTIONS(X) \
    X(cuptiSubscribe, (void **subscriber, cupti_callback *callback, void *data), \
      (subscriber, callback, data)) \
    X(cuptiUnsubscribe, (void *subscriber), (subscriber)) \
    X(cuptiEnableCallback, (uint32_t enable, void *subscriber, int domain, uint32_t which), \
      (enable, subscriber, domain, which)) \
    X(cuptiEnableDomain, (uint32_t enable, void *subscriber, int domain), \
      (enable, subscriber, domain)) \
    X(cuptiEnableAllDomains, (uint32_t enable, void *subscriber), (enable, subscriber)) \
    X(cuptiActivityRegisterTimestampCallback, (cupti_clock *clock), (clock)) \
    X(cuptiActivityRegisterCallbacks, (cupti_buffer_request *request, cupti_buffer_return *back), \
      (request, back)) \
    X(cuptiActivityEnable, (int kind), (kind)) \
    X(cuptiActivityEnableAndDump, (int kind), (kind)) \
    X(cuptiActivityEnableContext, (void *context, int kind), (context, kind)) \
    X(cuptiActivityDisable, (int kind), (kind)) \
    X(cuptiActivityFlushAll, (uint32_t flags), (flags)) \
    X(cuptiGetTimestamp, (uint64_t *time), (time)) \
    X(cuptiFinalize, (void), ())

/* The functions with which a tool begins to use CUPTI's second interface, which cannot be mixed
 * with the first. */
#define CUPTI_V2_FUNCTIONS(X) \
    X(cuptiSubscribe_v2, (void **subscriber, cupti_callback *callback, void *data, void *options), \
      (subscriber, callback, data, options)) \
    X(cuptiActivitySetAttribute_v2, (void *subscriber, int attribute, size_t *size, void *value), \
      (subscriber, attribute, size, value))

/* clang-format on */

#define CUPTI_FUNCTIONS(X)                                                     \
    X(cuptiGetVersion, uint32_t *version)                                      \
    X(cuptiGetResultString, int result, const char **text)                     \
    X(cuptiGetCallbackName, int domain, uint32_t which, const char **name)     \
    X(cuptiActivityGetNextRecord, uint8_t *buffer, size_t used, void **record) \
    X(cuptiActivityGetNumDroppedRecords, void *context, uint32_t stream, size_t *dropped)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define CUPTI_SHARED_POINTER(name, parameters, arguments) int(*name) parameters;

/* What the preloaded library calls in place of the functions that the program asked for. */
struct cupti_sharing {
    CUPTI_SHARED_FUNCTIONS(CUPTI_SHARED_POINTER)
};

#endif
