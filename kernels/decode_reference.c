/* The decode kernel's weights, and a plain version of its model in double precision. */
#include <stdlib.h>

#include "decode.h"

static const double TOLERANCE = 1e-3;

struct reference {
    double qkv[LAYERS][CONTEXT][3 * WIDTH];
    double stream[WIDTH];
};

/* Uniform about `middle`, with that standard deviation. */
static void fill(float *values, size_t count, double middle, double deviation, gt_u64 *seed)
{
    for (size_t i = 0; i < count; i++)
        values[i] =
            (float)(middle + deviation * sqrt(12.0) * (scramble(++*seed) / 4294967296.0 - 0.5));
}

void decode_prepare(void *memory)
{
    struct model *model = &((struct decode *)memory)->model;
    gt_u64 seed = 0;

    for (size_t token = 0; token < VOCABULARY; token++)
        fill(model->tokens[token], WIDTH, 0, 1, &seed);
    for (size_t position = 0; position < CONTEXT; position++)
        fill(model->positions[position], WIDTH, 0, 0.5, &seed);

    for (struct layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
        fill(layer->attention_gain, WIDTH, 1, 0.1, &seed);
        fill(layer->mlp_gain, WIDTH, 1, 0.1, &seed);
        fill(layer->qkv, COUNT(layer->qkv), 0, 1 / sqrt(WIDTH), &seed);
        fill(layer->projection, COUNT(layer->projection), 0, 1 / sqrt(WIDTH), &seed);
        fill(layer->gate, COUNT(layer->gate), 0, 1 / sqrt(WIDTH), &seed);
        fill(layer->up, COUNT(layer->up), 0, 1 / sqrt(WIDTH), &seed);
        fill(layer->down, COUNT(layer->down), 0, 1 / sqrt(HIDDEN), &seed);
    }
    fill(model->final_gain, WIDTH, 1, 0.1, &seed);
    fill(model->head, COUNT(model->head), 0, 1 / sqrt(WIDTH), &seed);
}

/* Adds the product to `out`. */
static void add_product(double *out, size_t outputs, const float *matrix, const double *in,
                        size_t inputs)
{
    for (size_t tile = 0; tile < outputs; tile += TILE)
        for (size_t input = 0; input < inputs; input++)
            for (size_t output = tile; output < tile + TILE; output++)
                out[output] += in[input] * *matrix++;
}

static void normalize(double *out, const double *in, const float *gain)
{
    double squares = 0;
    for (size_t i = 0; i < WIDTH; i++)
        squares += in[i] * in[i];
    for (size_t i = 0; i < WIDTH; i++)
        out[i] = in[i] / sqrt(squares / WIDTH + NORM_EPSILON) * gain[i];
}

static void attend(double *out, double cache[CONTEXT][3 * WIDTH], size_t position)
{
    for (size_t first = 0; first < WIDTH; first += HEAD_WIDTH) {
        double weights[CONTEXT];
        double total = 0;
        for (size_t past = 0; past <= position; past++) {
            double score = 0;
            for (size_t i = first; i < first + HEAD_WIDTH; i++)
                score += cache[position][i] * cache[past][WIDTH + i];
            weights[past] = exp(score / sqrt(HEAD_WIDTH));
            total += weights[past];
        }

        for (size_t past = 0; past <= position; past++)
            for (size_t i = first; i < first + HEAD_WIDTH; i++)
                out[i] += weights[past] / total * cache[past][WIDTH + WIDTH + i];
    }
}

static void run_layer(double *stream, const struct layer *layer, double cache[CONTEXT][3 * WIDTH],
                      size_t position)
{
    double normed[WIDTH];
    double attended[WIDTH] = {0};
    normalize(normed, stream, layer->attention_gain);
    add_product(cache[position], COUNT(cache[position]), layer->qkv, normed, WIDTH);
    attend(attended, cache, position);
    add_product(stream, WIDTH, layer->projection, attended, WIDTH);

    double gate[HIDDEN] = {0};
    double hidden[HIDDEN] = {0};
    normalize(normed, stream, layer->mlp_gain);
    add_product(gate, HIDDEN, layer->gate, normed, WIDTH);
    add_product(hidden, HIDDEN, layer->up, normed, WIDTH);
    for (size_t i = 0; i < HIDDEN; i++)
        hidden[i] *= gate[i] / (1 + exp(-gate[i]));
    add_product(stream, WIDTH, layer->down, hidden, HIDDEN);
}

static bool check_step(const struct decode *state, struct reference *reference, gt_u64 step)
{
    const struct model *model = &state->model;
    size_t position = step % CONTEXT;

    for (size_t i = 0; i < WIDTH; i++)
        reference->stream[i] =
            (double)model->tokens[token_at(step)][i] + model->positions[position][i];
    for (size_t layer = 0; layer < LAYERS; layer++)
        run_layer(reference->stream, &model->layers[layer], reference->qkv[layer], position);

    double normed[WIDTH];
    double logits[VOCABULARY] = {0};
    normalize(normed, reference->stream, model->final_gain);
    add_product(logits, VOCABULARY, model->head, normed, WIDTH);

    bool right = true;
    for (size_t i = 0; i < VOCABULARY; i++)
        right &= fabs(logits[i] - state->logits[step >= CONTEXT][position][i]) <= TOLERANCE;
    return right;
}

static bool check_sequence(const struct decode *state, gt_u64 first_step)
{
    struct reference *reference = calloc(1, sizeof *reference);
    bool right = reference != NULL;
    for (gt_u64 step = first_step;
         right && step < first_step + CONTEXT && step < state->control.rounds; step++)
        right = check_step(state, reference, step);

    free(reference);
    return right;
}

/* Every logit of the first sequence and of the last. */
bool decode_check(const void *memory)
{
    const struct decode *state = memory;
    gt_u64 steps = state->control.rounds;
    return check_sequence(state, 0) &&
           (steps <= CONTEXT || check_sequence(state, (steps - 1) / CONTEXT * CONTEXT));
}
