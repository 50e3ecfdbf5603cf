/* Small traces with something of everything, the same each time. */
#ifndef FUZZ_SAMPLES_H
#define FUZZ_SAMPLES_H

#include "gtap/encoder.h"

/* Appends a PyTorch trace of one of two ranks. */
void sample_pytorch(struct buffer *json, int rank, int steps);

/* Uses every macro on the rig's first two lanes, and leaves a span open. */
void sample_writers(int rounds);

/* These give their chunks to `take`. */
void sample_lanes(gtap_chunk_receiver *take, void *destination);
void sample_collectives(int rank, gtap_chunk_receiver *take, void *destination);
void sample_import(int rank, gtap_chunk_receiver *take, void *destination);

/* A gtap_chunk_receiver whose destination is a buffer with the bytes of a file. */
void chunk_to_file(void *file, struct buffer *chunk);

#endif
