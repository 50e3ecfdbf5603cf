/* Counts the floating-point operations and bytes of PyTorch's matrix products, convolutions and
 * attention. A multiplication with its addition counts as two operations. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/operators/shapes.h"

enum { MAX_DIMS = 6, MAX_INPUTS = 16 };

/* A tensor's sizes, or the numbers in a scalar or a list of scalars, with True as 1. */
struct numbers {
    int count;
    double of[MAX_DIMS];
    bool is_truth;    /* a single True or False */
    bool is_fraction; /* it has a decimal point or an exponent */
};

struct inputs {
    struct numbers dims[MAX_INPUTS];
    struct numbers values[MAX_INPUTS];
    double element_bytes[MAX_INPUTS]; /* 0 if the type is not known */
};

/* Returns the end of the list's item that starts at `item`. */
static const char *end_of_item(const char *item)
{
    int depth = 0;
    bool quoted = false;
    for (; *item && (quoted || depth || !strchr(",]", *item)); item++) {
        quoted ^= *item == '"';
        depth += quoted ? 0 : (*item == '[') - (*item == ']');
    }
    return item;
}

static struct numbers numbers_in(const char *item, const char *end)
{
    size_t size = (size_t)(end - item);
    struct numbers numbers = {.is_fraction =
                                  memchr(item, '.', size) || memmem(item, size, "e-", 2)};
    for (const char *next = item; next < end; next++) {
        bool is_truth = *next == 'T' || *next == 'F';
        if (!is_truth && (*next < '0' || *next > '9'))
            continue;
        if (numbers.count == MAX_DIMS || (next > item && next[-1] == '-' && !numbers.is_fraction))
            return (struct numbers){0};

        numbers.of[numbers.count++] = is_truth ? *next == 'T' : (double)strtoull(next, NULL, 10);
        numbers.is_truth = is_truth && !memchr(item, '[', size);
        next += is_truth ? 0 : strspn(next, "0123456789") - 1;
    }
    return numbers;
}

static double element_bytes_in(const char *item, const char *end)
{
    static const struct {
        const char *part;
        double bytes;
    } types[] = {{"complex", 0}, {"Float4", 0},  {"Float8", 1}, {"char", 1},  {"BFloat16", 2},
                 {"Half", 2},    {"\"float", 4}, {"\"int", 4},  {"double", 8}};

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (memmem(item, (size_t)(end - item), types[i].part, strlen(types[i].part)))
            return types[i].bytes;
    return 0;
}

/* Loops over the first items of a list, which may be NULL. Each runs from `item` to `end`. */
#define EACH_ITEM(list, index, item, end)                                  \
    for (const char *end = list, *item;                                    \
         (list) && (index) < MAX_INPUTS && (*end == '[' || *end == ',') && \
         (end = end_of_item(item = end + 1));                              \
         (index)++)

static void read_inputs(const struct shape_key *key, struct inputs *inputs)
{
    int i = 0;
    EACH_ITEM(key->dims, i, item, end)
    inputs->dims[i] = numbers_in(item, end);
    i = 0;
    EACH_ITEM(key->values, i, item, end)
    inputs->values[i] = numbers_in(item, end);
    i = 0;
    EACH_ITEM(key->types, i, item, end)
    inputs->element_bytes[i] = element_bytes_in(item, end);
}

static double product_from(const struct numbers *dims, int first)
{
    double product = dims->count > 0;
    for (int i = first; i < dims->count; i++)
        product *= dims->of[i];
    return product;
}

static double elements(const struct numbers *dims)
{
    return product_from(dims, 0);
}

/* Multiplies the inputs `first` and `first` + 1. An input before them is added to the result. */
static struct operator_cost matrix_product(const struct inputs *inputs, int first)
{
    const struct numbers *left = &inputs->dims[first];
    const struct numbers *right = left + 1;
    int last = left->count - 1;
    if (last < 1 || right->count != left->count || left->of[last] != right->of[last - 1] ||
        left->of[last] == 0)
        return (struct operator_cost){0};

    double result = elements(left) / left->of[last] * right->of[last];
    double all = elements(left) + elements(right) + result + (first ? elements(left - 1) : 0);

    /* The result of a product of 8-bit numbers has a type that the trace does not give. */
    double bytes = inputs->element_bytes[first];
    return (struct operator_cost){2 * result * left->of[last], bytes > 1 ? all * bytes : 0};
}

/* A list of one number stands for that number in each dimension. */
static double in_dimension(const struct numbers *list, int dimension)
{
    return list->count == 1 ? list->of[0] : dimension < list->count ? list->of[dimension] : NAN;
}

/* The inputs are the input, weight, bias, stride, padding, dilation, whether it is transposed, the
 * output's padding and the groups. Each weight is used once at each place of the smaller side. */
static struct operator_cost convolution(const struct inputs *inputs, int first)
{
    const struct numbers *input = &inputs->dims[first];
    const struct numbers *weight = input + 1;
    const struct numbers *values = inputs->values;
    if (input->count < 3 || weight->count != input->count || !values[6].is_truth)
        return (struct operator_cost){0};

    bool transposed = values[6].of[0] != 0;
    double places = 1;
    for (int i = 0; i < input->count - 2; i++) {
        double stride = in_dimension(&values[3], i);
        double margin = 2 * in_dimension(&values[4], i) -
                        in_dimension(&values[5], i) * (weight->of[i + 2] - 1) - 1;
        places *= transposed
                      ? (input->of[i + 2] - 1) * stride - margin + in_dimension(&values[7], i)
                      : floor((input->of[i + 2] + margin) / stride) + 1;
    }

    double channels = transposed ? weight->of[1] * in_dimension(&values[8], 0) : weight->of[0];
    double all = elements(input) + elements(weight) + elements(weight + 1) +
                 input->of[0] * channels * places;
    double uses = input->of[0] * (transposed ? product_from(input, 2) : places);
    return (struct operator_cost){2 * uses * elements(weight), all * inputs->element_bytes[first]};
}

/* The output's gradient comes before the input. The last input says which gradients are wanted, and
 * those of the input and the weight each cost as much as the convolution. */
static struct operator_cost convolution_backward(const struct inputs *inputs, int first)
{
    const struct numbers *input = &inputs->dims[first];
    const struct numbers *gradient = input - 1;
    const struct numbers *weight = input + 1;
    const struct numbers *transposed = &inputs->values[7];
    const struct numbers *wanted = &inputs->values[10];
    if (input->count < 3 || !transposed->is_truth || wanted->count != 3)
        return (struct operator_cost){0};

    double passes = wanted->of[0] + wanted->of[1];
    double uses = input->of[0] * product_from(transposed->of[0] != 0 ? input : gradient, 2);
    double all = elements(gradient) + passes * (elements(input) + elements(weight));
    return (struct operator_cost){passes * 2 * uses * elements(weight),
                                  all * inputs->element_bytes[first]};
}

/* Returns the share of the scores that is computed, or NaN. In every version of every attention
 * operator that has a dropout rate, is_causal is the first truth value after it. */
static double share_of_scores(const struct inputs *inputs, double queries, double keys)
{
    bool has_dropout = false;
    for (const struct numbers *value = inputs->values; value < inputs->values + MAX_INPUTS;
         value++) {
        if (has_dropout && value->is_truth)
            return value->of[0] == 0 ? 1 : queries == keys ? 0.5 : NAN;
        has_dropout |= value->is_fraction;
    }
    return NAN;
}

/* The query, key and value are [batch, heads, length, size]. If the output's gradient comes before
 * them, this is the backward pass, which computes the scores again and then four more products. */
static struct operator_cost attention(const struct inputs *inputs, int first)
{
    const struct numbers *query = &inputs->dims[first];
    const struct numbers *key = query + 1;
    const struct numbers *value = query + 2;
    if (query->count != 4 || key->count != 4 || value->count != 4)
        return (struct operator_cost){0};

    double rows = query->of[0] * query->of[1] * query->of[2];
    double scores = rows * key->of[2] * share_of_scores(inputs, query->of[2], key->of[2]);
    double sizes = first ? 3 * query->of[3] + 2 * value->of[3] : query->of[3] + value->of[3];
    double all = elements(query) + elements(key) + elements(value) + rows * value->of[3];
    return (struct operator_cost){2 * scores * sizes,
                                  (first ? 2 : 1) * all * inputs->element_bytes[first]};
}

/* Of operators that call one another, such as conv2d and convolution, only one has a row. */
static const struct formula {
    const char *name;
    struct operator_cost (*cost)(const struct inputs *inputs, int first);
    int first; /* the position of the first input that the formula is about */
} formulas[] = {
    {"aten::mm", matrix_product, 0},
    {"aten::bmm", matrix_product, 0},
    {"aten::_int_mm", matrix_product, 0},
    {"aten::_scaled_mm", matrix_product, 0},
    {"aten::addmm", matrix_product, 1},
    {"aten::baddbmm", matrix_product, 1},
    {"aten::_addmm_activation", matrix_product, 1},
    {"aten::convolution", convolution, 0},
    {"aten::convolution_backward", convolution_backward, 1},
    {"aten::_scaled_dot_product_flash_attention", attention, 0},
    {"aten::_scaled_dot_product_efficient_attention", attention, 0},
    {"aten::_scaled_dot_product_cudnn_attention", attention, 0},
    {"aten::_scaled_dot_product_flash_attention_backward", attention, 1},
    {"aten::_scaled_dot_product_efficient_attention_backward", attention, 1},
    {"aten::_scaled_dot_product_cudnn_attention_backward", attention, 1},
};

static const struct formula *formula_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        if (!strcmp(name, formulas[i].name))
            return &formulas[i];
    return NULL;
}

bool operator_has_cost(const char *name)
{
    return formula_of(name);
}

struct operator_cost operator_cost(const struct shape_key *key)
{
    const struct formula *formula = formula_of(key->name);
    if (!formula)
        return (struct operator_cost){0};

    /* A complex number's product is several operations, and a 4-bit tensor's sizes count pairs. */
    struct inputs inputs = {0};
    read_inputs(key, &inputs);
    if (key->types && (strstr(key->types, "complex") || strstr(key->types, "Float4")))
        return (struct operator_cost){0};

    struct operator_cost cost = formula->cost(&inputs, formula->first);
    if (!(cost.flops > 0 && cost.flops < 0x1p80))
        return (struct operator_cost){0};
    cost.bytes = cost.bytes > 0 && cost.bytes < 0x1p80 ? cost.bytes : 0;
    return cost;
}
