/* Declares the part of NVTX's tool interface that is used, so that building needs no toolkit. */
#ifndef SOURCE_NVTX_API_H
#define SOURCE_NVTX_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    NVTX_EXPORTS_CALLBACKS = 1,
    NVTX_MODULE_CORE = 1,
    NVTX_MODULE_CORE2 = 5,

    NVTX_TEXT_NARROW = 1,
    NVTX_TEXT_WIDE = 2,
    NVTX_TEXT_REGISTERED = 3,

    NVTX_VALUE_UINT64 = 1,
    NVTX_VALUE_INT64 = 2,
    NVTX_VALUE_DOUBLE = 3,
    NVTX_VALUE_UINT32 = 4,
    NVTX_VALUE_INT32 = 5,
    NVTX_VALUE_FLOAT = 6,

    NVTX_NATIVE_THREAD = 0x10003,
    NVTX_POSIX_THREAD = 0x10004
};

union nvtx_value {
    uint64_t bits;
    double real;
    uint32_t short_bits;
    int32_t short_signed;
    float short_real;
};

struct nvtx_event {
    uint16_t version;
    uint16_t size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t value_type;
    int32_t reserved;
    union nvtx_value value;
    int32_t text_type;
    const void *text;
};

struct nvtx_resource {
    uint16_t version;
    uint16_t size;
    int32_t type;
    uint64_t id;
    int32_t text_type;
    const void *text;
};

typedef void nvtx_function(void);

struct nvtx_callbacks {
    size_t size;
    int (*get_table)(int module, nvtx_function ****table, unsigned *count);
};

typedef const void *nvtx_get_exports(uint32_t which);

/* X(module, place in its table, NVTX's name, gputap's name, result, parameters...) */
#define NVTX_FUNCTIONS(X)                                                                    \
    X(CORE, 1, MarkEx, mark, void, const struct nvtx_event *)                                \
    X(CORE, 2, MarkA, mark_narrow, void, const char *)                                       \
    X(CORE, 3, MarkW, mark_wide, void, const wchar_t *)                                      \
    X(CORE, 4, RangeStartEx, start, uint64_t, const struct nvtx_event *)                     \
    X(CORE, 5, RangeStartA, start_narrow, uint64_t, const char *)                            \
    X(CORE, 6, RangeStartW, start_wide, uint64_t, const wchar_t *)                           \
    X(CORE, 7, RangeEnd, end, void, uint64_t)                                                \
    X(CORE, 8, RangePushEx, push, int, const struct nvtx_event *)                            \
    X(CORE, 9, RangePushA, push_narrow, int, const char *)                                   \
    X(CORE, 10, RangePushW, push_wide, int, const wchar_t *)                                 \
    X(CORE, 11, RangePop, pop, int, void)                                                    \
    X(CORE, 12, NameCategoryA, name_category, void, uint32_t, const char *)                  \
    X(CORE, 13, NameCategoryW, name_category_wide, void, uint32_t, const wchar_t *)          \
    X(CORE, 14, NameOsThreadA, name_thread, void, uint32_t, const char *)                    \
    X(CORE, 15, NameOsThreadW, name_thread_wide, void, uint32_t, const wchar_t *)            \
    X(CORE2, 1, DomainMarkEx, mark_in, void, void *, const struct nvtx_event *)              \
    X(CORE2, 2, DomainRangeStartEx, start_in, uint64_t, void *, const struct nvtx_event *)   \
    X(CORE2, 3, DomainRangeEnd, end_in, void, void *, uint64_t)                              \
    X(CORE2, 4, DomainRangePushEx, push_in, int, void *, const struct nvtx_event *)          \
    X(CORE2, 5, DomainRangePop, pop_in, int, void *)                                         \
    X(CORE2, 6, DomainResourceCreate, name_resource, void *, void *, struct nvtx_resource *) \
    X(CORE2, 8, DomainNameCategoryA, name_category_in, void, void *, uint32_t, const char *) \
    X(CORE2, 9, DomainNameCategoryW, name_category_wide_in, void, void *, uint32_t,          \
      const wchar_t *)                                                                       \
    X(CORE2, 10, DomainRegisterStringA, register_text, void *, void *, const char *)         \
    X(CORE2, 11, DomainRegisterStringW, register_wide, void *, void *, const wchar_t *)      \
    X(CORE2, 12, DomainCreateA, create_domain, void *, const char *)                         \
    X(CORE2, 13, DomainCreateW, create_domain_wide, void *, const wchar_t *)

#endif
