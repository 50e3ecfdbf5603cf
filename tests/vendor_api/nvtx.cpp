/* source/nvtx/api.h against NVIDIA's header. */
#include <nvtx3/nvToolsExt.h>

#include "compare.h"
#include "source/nvtx/api.h"

/* Our struct stands for theirs, whose fields are compared below. */
template <>
constexpr bool points_as<const nvtx_event, const nvtxEventAttributes_t>()
{
    return true;
}

template <>
constexpr bool points_as<nvtx_resource, nvtxResourceAttributes_t>()
{
    return true;
}

template <typename Our, typename... Ours, typename Their, typename... Theirs>
constexpr bool is_called_as(Our (*)(Ours...), Their (*)(Theirs...))
{
    return passes_as<Our, Their>() && (passes_as<Ours, Theirs>() && ...);
}

#define CHECK_CALLBACK(module, place, name, ours, result, ...)                              \
    CHECK_CONSTANT(place, NVTX_CBID_##module##_##name);                                     \
    static_assert(                                                                          \
        is_called_as((result(*)(__VA_ARGS__)) nullptr, (nvtx##name##_impl_fntype) nullptr), \
        #name " has another type");

NVTX_FUNCTIONS(CHECK_CALLBACK)

#define SAME_FIELD(ours, our_field, theirs, their_field)                        \
    static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) && \
                  sizeof(ours::our_field) == sizeof(theirs::their_field))

static_assert(sizeof(nvtx_event) == sizeof(nvtxEventAttributes_t));
SAME_FIELD(nvtx_event, size, nvtxEventAttributes_t, size);
SAME_FIELD(nvtx_event, category, nvtxEventAttributes_t, category);
SAME_FIELD(nvtx_event, value_type, nvtxEventAttributes_t, payloadType);
SAME_FIELD(nvtx_event, value, nvtxEventAttributes_t, payload);
SAME_FIELD(nvtx_event, text_type, nvtxEventAttributes_t, messageType);
SAME_FIELD(nvtx_event, text, nvtxEventAttributes_t, message);
SAME_FIELD(nvtx_resource, type, nvtxResourceAttributes_t, identifierType);
SAME_FIELD(nvtx_resource, id, nvtxResourceAttributes_t, identifier);
SAME_FIELD(nvtx_resource, text_type, nvtxResourceAttributes_t, messageType);
SAME_FIELD(nvtx_resource, text, nvtxResourceAttributes_t, message);
SAME_FIELD(nvtx_callbacks, size, NvtxExportTableCallbacks, struct_size);
SAME_FIELD(nvtx_callbacks, get_table, NvtxExportTableCallbacks, GetModuleFunctionTable);

CHECK_CONSTANT(NVTX_EXPORTS_CALLBACKS, NVTX_ETID_CALLBACKS);
CHECK_CONSTANT(NVTX_MODULE_CORE, NVTX_CB_MODULE_CORE);
CHECK_CONSTANT(NVTX_MODULE_CORE2, NVTX_CB_MODULE_CORE2);
CHECK_CONSTANT(NVTX_TEXT_NARROW, NVTX_MESSAGE_TYPE_ASCII);
CHECK_CONSTANT(NVTX_TEXT_WIDE, NVTX_MESSAGE_TYPE_UNICODE);
CHECK_CONSTANT(NVTX_TEXT_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
CHECK_CONSTANT(NVTX_VALUE_UINT64, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64);
CHECK_CONSTANT(NVTX_VALUE_INT64, NVTX_PAYLOAD_TYPE_INT64);
CHECK_CONSTANT(NVTX_VALUE_DOUBLE, NVTX_PAYLOAD_TYPE_DOUBLE);
CHECK_CONSTANT(NVTX_VALUE_UINT32, NVTX_PAYLOAD_TYPE_UNSIGNED_INT32);
CHECK_CONSTANT(NVTX_VALUE_INT32, NVTX_PAYLOAD_TYPE_INT32);
CHECK_CONSTANT(NVTX_VALUE_FLOAT, NVTX_PAYLOAD_TYPE_FLOAT);
CHECK_CONSTANT(NVTX_NATIVE_THREAD, NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE);
CHECK_CONSTANT(NVTX_POSIX_THREAD, NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX);
