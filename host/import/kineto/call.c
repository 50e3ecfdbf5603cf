/* Reads a collective's function, element type and size from the arguments of a PyTorch entry. */
#include "import/kineto/collectives.h"

#include "event/operation.h"

/* Keeps a size in bytes, times a group's ranks, far from overflow. */
static const uint64_t MAX_ELEMENTS = UINT64_C(1) << 40;

static const struct element_type types[] = {
    {"Float", 4, "float"},
    {"BFloat16", 2, "c10::BFloat16"},
    {"Half", 2, "c10::Half"},
    {"Double", 8, "double"},
    {"Long", 8, "long int"},
    {"Long", 8, "long"},
    {"Int", 4, "int"},
    {"Short", 2, "short int"},
    {"Byte", 1, "unsigned char"},
    {"Char", 1, "signed char"},
    {"Bool", 1, "bool"},
    {"Float8_e4m3fn", 1, "c10::Float8_e4m3fn"},
    {"Float8_e4m3fnuz", 1, "c10::Float8_e4m3fnuz"},
    {"Float8_e5m2", 1, "c10::Float8_e5m2"},
    {"Float8_e5m2fnuz", 1, "c10::Float8_e5m2fnuz"},
    {"ComplexFloat", 8, "c10::complex<float>"},
    {"ComplexDouble", 16, "c10::complex<double>"},
};

/* Returns the function in a name like "allreduce" or "nccl:_all_gather_base", or NULL. */
static const char *function_in(struct json_text name)
{
    char letters[64];
    size_t length = 0;
    for (size_t i = 0; i < name.size && length + 1 < sizeof letters; i++)
        if (name.bytes[i] != '_')
            letters[length++] = name.bytes[i];
    letters[length] = '\0';

    for (size_t i = 0; length && i < FUNCTION_WORDS; i++)
        if (strcasestr(letters, function_words[i]))
            return function_words[i];
    return NULL;
}

static const struct element_type *type_named(struct json_text name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (json_text_is(name, types[i].name) || json_text_is(name, types[i].in_shapes))
            return &types[i];
    return NULL;
}

static uint64_t count_in(const struct entry *entry, const char *key)
{
    uint64_t count = (uint64_t)json_integer_or(entry_argument(entry, key), 0);
    return count <= MAX_ELEMENTS ? count : 0;
}

struct kineto_call kineto_call_of_metadata(const struct entry *entry)
{
    uint64_t sequence = (uint64_t)json_integer_or(entry_argument(entry, "Seq"), -1);
    return (struct kineto_call){
        .function = function_in(entry_argument(entry, "Collective name")),
        .type = type_named(entry_argument(entry, "dtype")),
        .elements_in = count_in(entry, "In msg nelems"),
        .elements_out = count_in(entry, "Out msg nelems"),
        .sequence = sequence <= MAX_ELEMENTS ? sequence + 1 : 0,
    };
}

/* Returns the total of elements in a list of tensors' shapes, such as [[8, 128], [3]]. */
static uint64_t elements_in_shapes(struct json_text shapes)
{
    uint128 total = 0;
    uint128 product = 0;
    for (size_t i = 0; i < shapes.size; i++) {
        size_t end = i;
        while (end < shapes.size && shapes.bytes[end] >= '0' && shapes.bytes[end] <= '9')
            end++;

        if (end > i) {
            product *= (uint64_t)json_integer_or((struct json_text){shapes.bytes + i, end - i}, 0);
            i = end - 1;
        } else if (shapes.bytes[i] == '[' || shapes.bytes[i] == ']') {
            bool closes_shape = shapes.bytes[i] == ']' && i > 0 && shapes.bytes[i - 1] != '[';
            total += closes_shape ? product : 0;
            product = shapes.bytes[i] == '[';
        }
        if (product > MAX_ELEMENTS || total > MAX_ELEMENTS)
            return 0;
    }
    return (uint64_t)total;
}

static struct json_text first_in_list(struct json_text list)
{
    size_t start = 0;
    while (start < list.size && strchr("[\" \t\r\n", list.bytes[start]))
        start++;

    size_t end = start;
    while (end < list.size && !strchr("\",]", list.bytes[end]))
        end++;
    return end > start ? (struct json_text){list.bytes + start, end - start}
                       : (struct json_text){0};
}

struct kineto_call kineto_call_of_annotation(const struct entry *entry)
{
    return (struct kineto_call){
        .function = function_in(entry->fields[FIELD_NAME]),
        .type = type_named(first_in_list(entry_argument(entry, "Input type"))),
        .elements_in = elements_in_shapes(entry_argument(entry, "Input Dims")),
    };
}

uint64_t kineto_call_bytes(const struct kineto_call *call, uint32_t ranks)
{
    if (!call->function || !call->type)
        return 0;

    uint64_t in = call->elements_in * call->type->bytes;
    uint64_t out = call->elements_out * call->type->bytes;
    if (!function_named(call->function)->from_each_rank)
        return in ? in : out;
    if (!ranks)
        return 0;

    if (strstr(call->function, "Gather"))
        return in;
    if (strstr(call->function, "Scatter") && out)
        return out;
    return in / ranks;
}
