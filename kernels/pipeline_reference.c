/* The pipeline's inputs, and its result worked out again on the host, in integers. */
#include "pipeline.h"

/* A whole number from -1 to 2. */
static float next_value(gt_u64 *seed)
{
    return (float)(scramble((*seed)++) % 4) - 1;
}

void pipeline_prepare(void *memory)
{
    struct layer_inputs *inputs = &((struct pipeline *)memory)->inputs;
    gt_u64 seed = 0;

    for (size_t row = 0; row < TABLE_ROWS; row++)
        for (size_t feature = 0; feature < FEATURES; feature++)
            inputs->table[row][feature] = next_value(&seed);
    for (size_t k = 0; k < TAPS; k++)
        inputs->taps[k] = next_value(&seed);

    for (size_t consumer = 0; consumer < CONSUMERS; consumer++)
        for (size_t k = 0; k < FEATURES; k++)
            for (size_t feature = 0; feature < FEATURES; feature++)
                inputs->weights[consumer][k][feature] = next_value(&seed);

    for (size_t batch = 0; batch < BATCHES; batch++)
        for (size_t sample = 0; sample < SAMPLES; sample++)
            for (size_t k = 0; k < BAG; k++)
                inputs->bags[batch][sample][k] = scramble(seed++) % TABLE_ROWS;
}

/* Adds one sample's terms to each consumer's sum. */
static void add_sample(const struct layer_inputs *inputs, size_t batch, unsigned sample,
                       gt_u64 sums[CONSUMERS])
{
    int pooled[FEATURES] = {0};
    for (size_t k = 0; k < BAG; k++)
        for (size_t feature = 0; feature < FEATURES; feature++)
            pooled[feature] += (int)inputs->table[inputs->bags[batch][sample][k]][feature];

    int filtered[FEATURES] = {0};
    for (size_t k = 0; k < TAPS; k++)
        for (size_t feature = 0; feature < FEATURES; feature++)
            filtered[feature] += pooled[(feature + k) % FEATURES] * (int)inputs->taps[k];

    for (size_t consumer = 0; consumer < CONSUMERS; consumer++) {
        for (unsigned feature = 0; feature < FEATURES; feature++) {
            int product = 0;
            for (size_t k = 0; k < FEATURES; k++)
                product += filtered[k] * (int)inputs->weights[consumer][k][feature];
            sums[consumer] += checksum_term(sample * FEATURES + feature, (float)product);
        }
    }
}

/* The checksums cover every product of every tile. */
bool pipeline_check(const void *memory)
{
    const struct pipeline *state = memory;
    gt_u64 tiles = state->control.rounds;

    gt_u64 sums[BATCHES][CONSUMERS] = {0};
    for (size_t batch = 0; batch < BATCHES && batch < tiles; batch++)
        for (unsigned sample = 0; sample < SAMPLES; sample++)
            add_sample(&state->inputs, batch, sample, sums[batch]);

    bool right = true;
    for (size_t consumer = 0; consumer + 1 < state->control.shape.lanes_per_block; consumer++) {
        gt_u64 checksum = 0;
        for (gt_u64 number = 0; number < tiles; number++)
            checksum += (number + 1) * sums[number % BATCHES][consumer];
        right &= checksum == state->checksums[consumer];
    }
    return right;
}
