/* A stand-in for the parts of libcupti that need a GPU. The real one, at REAL_CUPTI, still names
 * the callbacks and walks the buffers, which hold the header's own structs.
 *
 *   STAND_IN_CUPTI_TAKEN     another profiler has subscribed
 *   STAND_IN_CUPTI_DROPS     this many records are said to have been dropped
 *   STAND_IN_CUPTI_SAMPLES   one record of each other kind is added
 *   STAND_IN_CUPTI_STARTS    subscribing starts the driver, which loads the injected library
 *   STAND_IN_CUPTI_UNTIMED   kernels whose names have this text get 0 for both times
 *   STAND_IN_CUPTI_SHARES    a buffer for few records is given back unused
 *   STAND_IN_CUPTI_WASTES    each record takes a whole buffer, however large
 *   STAND_IN_CUPTI_WAIT_ERROR  the tool is told that each wait returned this error */
#ifndef STAND_IN_CUPTI_PARTS_H
#define STAND_IN_CUPTI_PARTS_H

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include "stand_in/stand_in.h"
#include "stand_in/tool.h"

/* The first is for each call of CUPTI's first interface. */
void cupti_attach(void);
void activity_reset(void);

void *activity_queued(const struct work *work, uint32_t stream);
void activity_running(void *record);
void activity_ended(void *record);
void activity_add_samples(void);

#endif
