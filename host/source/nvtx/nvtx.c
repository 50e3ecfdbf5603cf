/* Implements the functions that NVTX calls, and installs them in its tables. */
#include "source/nvtx/nvtx.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "event/details.h"
#include "source/thread/ring.h"

enum { WIDE_TEXT_BYTES = 1024 };

#define DECLARE(module, place, theirs, ours, result, ...) static result ours(__VA_ARGS__);
NVTX_FUNCTIONS(DECLARE)

#define NARROW(message) (&(struct nvtx_event){TEXT(NVTX_TEXT_NARROW, message)})
#define WIDE(message) (&(struct nvtx_event){TEXT(NVTX_TEXT_WIDE, message)})
#define TEXT(type, message) \
    .size = sizeof(struct nvtx_event), .text_type = (type), .text = (message)
#define UTF8(wide) to_utf8(wide, (char[WIDE_TEXT_BYTES]){0})

static bool (*tracing_hook)(void); /* atomic */

struct description {
    struct gt_span_options options;
    size_t details_size;
    uint8_t details[2 * DETAIL_MAX_BYTES];
    char text[WIDE_TEXT_BYTES];
};

/* Whatever the job's locale, a wchar_t holds a code point. */
static const char *to_utf8(const wchar_t *wide, char out[WIDE_TEXT_BYTES])
{
    if (!wide)
        return NULL;

    size_t size = 0;
    for (; *wide && size + 4 < WIDE_TEXT_BYTES; wide++) {
        uint32_t code = (uint32_t)*wide;
        bool is_valid = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
        size += utf8_write(out + size, is_valid ? code : 0xfffd);
    }
    out[size] = '\0';
    return out;
}

/* A registered string's handle is its text. */
static const char *text_of(int32_t type, const void *text, char room[WIDE_TEXT_BYTES])
{
    if (type == NVTX_TEXT_WIDE)
        return to_utf8(text, room);
    return type == NVTX_TEXT_NARROW || type == NVTX_TEXT_REGISTERED ? text : NULL;
}

static const struct nvtx_domain *domain_of(const void *handle)
{
    static const struct nvtx_domain default_domain = {"nvtx", 0};
    return handle ? handle : &default_domain;
}

static size_t pack_payload(uint8_t *out, const struct nvtx_event *event)
{
    union nvtx_value value = event->value;
    switch (event->value_type) {
    case NVTX_VALUE_UINT64:
        return detail_pack(out, DETAIL_UINT, "payload", value.bits, NULL);
    case NVTX_VALUE_UINT32:
        return detail_pack(out, DETAIL_UINT, "payload", value.short_bits, NULL);
    case NVTX_VALUE_INT64:
        return detail_pack(out, DETAIL_INT, "payload", value.bits, NULL);
    case NVTX_VALUE_INT32:
        return detail_pack(out, DETAIL_INT, "payload", (uint64_t)value.short_signed, NULL);
    case NVTX_VALUE_FLOAT:
        value.real = event->value.short_real;
        return detail_pack(out, DETAIL_DOUBLE, "payload", value.bits, NULL);
    case NVTX_VALUE_DOUBLE:
        return detail_pack(out, DETAIL_DOUBLE, "payload", value.bits, NULL);
    default:
        return 0;
    }
}

/* Returns false if there is no trace. Programs often leave the attributes' size at 0, and all
 * versions have the same fields, so 0 is taken to mean the whole struct. */
static bool describe(const struct nvtx_domain *domain, const struct nvtx_event *given,
                     struct description *out)
{
    if (!__atomic_load_n(&tracing_hook, __ATOMIC_RELAXED)())
        return false;

    struct nvtx_event event = {0};
    if (given)
        memcpy(&event, given, given->size ? MIN(given->size, sizeof event) : sizeof event);

    const char *type = event.category ? nvtx_category_name(domain->number, event.category) : NULL;
    out->options = (struct gt_span_options){.size = sizeof out->options,
                                            .name = text_of(event.text_type, event.text, out->text),
                                            .category = domain->name,
                                            .type_name = type};
    out->details_size = pack_payload(out->details, &event);
    if (event.category && !type)
        out->details_size += detail_pack(out->details + out->details_size, DETAIL_UINT,
                                         "nvtx_category", event.category, NULL);
    return true;
}

gt_span nvtx_begin(const struct nvtx_domain *domain, const struct nvtx_event *event)
{
    struct description description;
    if (!describe(domain, event, &description))
        return (gt_span){0};

    gt_span span = gt_span_begin(&description.options);
    host_span_add_details(span, description.details, description.details_size);
    return span;
}

static void mark_in(void *domain, const struct nvtx_event *event)
{
    struct description description;
    if (describe(domain_of(domain), event, &description))
        host_mark(&description.options, description.details, description.details_size);
}

static uint64_t start_in(void *domain, const struct nvtx_event *event)
{
    return nvtx_start(domain_of(domain), event);
}

static void end_in(void *domain, uint64_t id)
{
    (void)domain;
    nvtx_end(id);
}

static int push_in(void *domain, const struct nvtx_event *event)
{
    return nvtx_push(domain_of(domain), event);
}

static int pop_in(void *domain)
{
    return nvtx_pop(domain_of(domain)->number);
}

static void name_category_in(void *domain, uint32_t category, const char *name)
{
    nvtx_category_set_name(domain_of(domain)->number, category, name);
}

/* Many programs pass the low half of pthread_self(), although NVTX asks for the system's id. */
static void name_thread(uint32_t id, const char *name)
{
    if (name)
        thread_name_set(id == (uint32_t)pthread_self() ? syscall(SYS_gettid) : id, name);
}

/* Only threads have a track to name. Another thread's pthread_t may be stale, so it is ignored. */
static void *name_resource(void *domain, struct nvtx_resource *resource)
{
    (void)domain;
    char room[WIDE_TEXT_BYTES];
    if (resource && (resource->type == NVTX_NATIVE_THREAD ||
                     (resource->type == NVTX_POSIX_THREAD && resource->id == pthread_self())))
        name_thread((uint32_t)resource->id, text_of(resource->text_type, resource->text, room));
    return NULL;
}

static void *register_text(void *domain, const char *text)
{
    (void)domain;
    return (void *)nvtx_keep_text(text);
}

static void *create_domain(const char *name)
{
    return (void *)nvtx_domain_named(name);
}

/* The other forms use the default domain, take only a name, or take wide text. */
/* clang-format off */
static void mark(const struct nvtx_event *event) { mark_in(NULL, event); }
static void mark_narrow(const char *name) { mark(NARROW(name)); }
static void mark_wide(const wchar_t *name) { mark(WIDE(name)); }
static uint64_t start(const struct nvtx_event *event) { return start_in(NULL, event); }
static uint64_t start_narrow(const char *name) { return start(NARROW(name)); }
static uint64_t start_wide(const wchar_t *name) { return start(WIDE(name)); }
static void end(uint64_t id) { nvtx_end(id); }
static int push(const struct nvtx_event *event) { return push_in(NULL, event); }
static int push_narrow(const char *name) { return push(NARROW(name)); }
static int push_wide(const wchar_t *name) { return push(WIDE(name)); }
static int pop(void) { return pop_in(NULL); }
static void name_category(uint32_t id, const char *name) { name_category_in(NULL, id, name); }
static void name_category_wide(uint32_t id, const wchar_t *name) { name_category(id, UTF8(name)); }
static void name_thread_wide(uint32_t id, const wchar_t *name) { name_thread(id, UTF8(name)); }
static void *register_wide(void *in, const wchar_t *text) { return register_text(in, UTF8(text)); }
static void *create_domain_wide(const wchar_t *name) { return create_domain(UTF8(name)); }
/* clang-format on */

static void name_category_wide_in(void *domain, uint32_t category, const wchar_t *name)
{
    name_category_in(domain, category, UTF8(name));
}

static void prepare(void)
{
    nvtx_names_start();
    nvtx_ranges_start();
}

#define ROW(module, place, theirs, ours, ...) \
    {NVTX_MODULE_##module, place, (nvtx_function *)(ours)},

/* NVTX turns the functions that are left out into no-ops. An old NVTX has shorter tables. */
bool nvtx_connect(nvtx_get_exports *get_exports, bool (*is_tracing)(void))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct row {
        int module;
        unsigned place;
        nvtx_function *function;
    } rows[] = {NVTX_FUNCTIONS(ROW)};

    const struct nvtx_callbacks *callbacks = get_exports(NVTX_EXPORTS_CALLBACKS);
    if (!callbacks || callbacks->size < sizeof *callbacks)
        return false;

    pthread_once(&once, prepare);
    __atomic_store_n(&tracing_hook, is_tracing, __ATOMIC_RELAXED);

    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        nvtx_function ***table = NULL;
        unsigned count = 0;
        if (callbacks->get_table(row->module, &table, &count) && row->place < count &&
            table[row->place])
            *table[row->place] = row->function;
    }
    return true;
}
