/* The destructor of the capsules in which the Python package hands out Arrow streams. Python may
 * call it while an exception is pending or as it exits, when a callback through ctypes cannot run.
 */
#include <gputap/host/types.h>
#include <stdlib.h>

#include "export/table/arrow.h"

/* This is in Python's stable ABI, and the interpreter provides it. */
void *PyCapsule_GetPointer(void *capsule, const char *name);

GT_API void gt_private_destroy_capsule(void *capsule);

void gt_private_destroy_capsule(void *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    ARROW_RELEASE(stream);
    free(stream);
}
