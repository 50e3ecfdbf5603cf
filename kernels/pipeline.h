/* The recommendation model's layer that the pipeline kernel runs, and that its reference checks.
 *
 * A tile has a row for each sample. A row is the sum of a bag of rows from an embedding table, with
 * a filter run along it. Each consumer multiplies the tile by a matrix of its own. All the values
 * are small whole numbers, so floats hold them exactly. */
#ifndef KERNELS_PIPELINE_H
#define KERNELS_PIPELINE_H

#include "warp.h"

enum {
    PIPELINE_BLOCKS = 4, /* at most, as are the consumers of a block */
    CONSUMERS = 2,
    BATCHES = 16, /* of samples; the tiles go through them in turn */
    SAMPLES = 2,  /* in a tile */
    FEATURES = 256,
    PITCH = FEATURES + 16, /* of a matrix's rows, so that a column spreads over the cache */
    TILE_VALUES = SAMPLES * FEATURES,
    TABLE_ROWS = 64,

    /* For each value of a tile, load adds up BAG terms, filter TAPS, and mma FEATURES. So mma is
     * the longest stage, and yet the loader has more to do than a consumer. */
    BAG = 224,
    TAPS = 128
};

struct layer_inputs {
    gt_u32 bags[BATCHES][SAMPLES][BAG]; /* rows of the table */
    float table[TABLE_ROWS][PITCH];
    float taps[TAPS];
    float weights[CONSUMERS][FEATURES][PITCH];
};

/* It has a cache line to itself, since one lane writes it while others spin on it. */
struct count {
    gt_u64 value;
    gt_u64 padding[15];
};

struct slot {
    gt_u64 number; /* of the tile */
    float values[SAMPLES][FEATURES];
};

/* What the warps of a block share. A slot is free again once every consumer has released it. */
struct tile_ring {
    struct count filled;
    struct count released[CONSUMERS];
    struct slot slots[MAX_DEPTH];
    float pooled[SAMPLES][2 * FEATURES]; /* each row twice, since the filter wraps round */
    float products[CONSUMERS][SAMPLES][FEATURES];
};

struct pipeline {
    struct control control;
    gt_u64 next_tile;
    gt_u64 checksums[CONSUMERS];
    struct layer_inputs inputs;
    struct tile_ring rings[PIPELINE_BLOCKS];
};

/* A checksum is the sum of these over a tile's products, times the tile's number + 1. */
ANYWHERE gt_u64 checksum_term(unsigned index, float product)
{
    gt_u32 bits;
    __builtin_memcpy(&bits, &product, sizeof bits);
    return (gt_u64)(index + 1) * bits;
}

#ifdef __cplusplus
extern "C" {
#endif

void pipeline_prepare(void *memory);
bool pipeline_check(const void *memory);

#ifdef __cplusplus
}
#endif

#endif
