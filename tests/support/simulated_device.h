/* <gputap/device.h> for CPU threads, with a timer and a place in the grid that the test sets.
 * Include it in place of that header. */
#ifndef SUPPORT_SIMULATED_DEVICE_H
#define SUPPORT_SIMULATED_DEVICE_H

#include "support/simulated_timer.h"
/* Its inline functions must find the simulated primitives. */
#include <gputap/device.h>

#endif
