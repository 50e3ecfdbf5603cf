/* Reads a recording, and makes collectives of the communication kernels that no library reported,
 * so that they are matched across ranks as an imported trace's are. */
#ifndef JOB_RECORDED_KERNELS_H
#define JOB_RECORDED_KERNELS_H

#include "base/io/input.h"
#include "event/catalog.h"
#include "event/sink.h"

gt_status recorded_kernels_read(struct input *input, struct catalog *catalog, struct sink *sink);

#endif
