/* Makes nameless temporary files, and words the errors of using them. */
#include "base/io/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static const char *scratch_folder(void)
{
    const char *folder = text_of_variable("TMPDIR");
    return folder ? folder : "/tmp";
}

FILE *scratch_file_open(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gputap-XXXXXX", scratch_folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;

    unlink(path);
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        close(descriptor);
    return file;
}

gt_status scratch_file_status(int error)
{
    if (error == ENOMEM)
        return FAIL_NO_MEMORY();
    if (error)
        return FAIL(GT_ERROR_SYSTEM, "cannot use a temporary file in %s: %s; TMPDIR moves it",
                    scratch_folder(), strerror(error));
    return GT_OK;
}
