/* How the stand-ins for HIP, the HSA runtime and rocprofiler-sdk reach each other.
 *
 *   STAND_IN_HSA            the path of the HSA runtime, which HIP opens at its first call
 *   STAND_IN_HSA_NO_TOOLS   that runtime was built without support for tools */
#ifndef STAND_IN_HSA_H
#define STAND_IN_HSA_H

#include <stdint.h>

/* A kernel, or with no name a copy to the device. Times are the host's. */
struct hsa_work {
    const char *kernel;
    int device;
    int64_t start_ns;
    int64_t duration_ns;
    uint32_t blocks[3];
    uint32_t block[3];
    uint64_t bytes;
};

typedef void hsa_submitter(const struct hsa_work *work);

int hsa_init(void);
hsa_submitter stand_in_hsa_submit;

/* The SDK's function, which the runtime calls as it starts. It returns NULL if there is no tool. */
hsa_submitter *stand_in_sdk_attach(void);

#endif
