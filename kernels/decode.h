/* The transformer that the decode megakernel runs, and that its reference checks. */
#ifndef KERNELS_DECODE_H
#define KERNELS_DECODE_H

#include "portable.h"

enum {
    LAYERS = 4,
    WIDTH = 256,
    HEADS = 4,
    HEAD_WIDTH = WIDTH / HEADS,
    HIDDEN = 768,
    VOCABULARY = 512,
    CONTEXT = 32, /* tokens in a sequence; then the next begins */
    TILE = 64     /* outputs of one task */
};

#define NORM_EPSILON 1e-5F

/* A matrix is stored by tiles of outputs: [output / TILE][input][output % TILE]. */
struct layer {
    float attention_gain[WIDTH];
    float qkv[3 * WIDTH * WIDTH];
    float projection[WIDTH * WIDTH];
    float mlp_gain[WIDTH];
    float gate[HIDDEN * WIDTH];
    float up[HIDDEN * WIDTH];
    float down[WIDTH * HIDDEN];
};

struct model {
    float tokens[VOCABULARY][WIDTH];
    float positions[CONTEXT][WIDTH];
    struct layer layers[LAYERS];
    float final_gain[WIDTH];
    float head[VOCABULARY * WIDTH];
};

struct decode {
    struct control control;
    gt_u64 next_task;
    gt_u64 tasks_done;
    gt_u64 stopped;

    struct model model;
    float qkv[LAYERS][CONTEXT][3 * WIDTH]; /* the cache of keys and values */
    float stream[WIDTH];
    float midway[WIDTH]; /* the stream between a layer's attention and its MLP */
    float normed[WIDTH];
    float scores[HEADS][CONTEXT];
    float attended[WIDTH];
    float hidden[HIDDEN];
    float logits[2][CONTEXT][VOCABULARY]; /* of the first sequence, and of the latest */
};

/* The inputs are given, not sampled, so that rounding cannot send two runs different ways. */
ANYWHERE unsigned token_at(gt_u64 step)
{
    return scramble(step) % VOCABULARY;
}

#ifdef __cplusplus
extern "C" {
#endif

void decode_prepare(void *memory);
bool decode_check(const void *memory);

#ifdef __cplusplus
}
#endif

#endif
