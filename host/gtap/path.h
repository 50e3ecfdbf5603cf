/* Creates a trace file without destroying another recording. One thread calls these at a time. */
#ifndef GTAP_PATH_H
#define GTAP_PATH_H

#include <limits.h>

#include "base/status.h"

/* Makes the folders, locks the file and empties it. If another process is writing to it, or it is
 * of this `run`, which may be NULL, this process adds its id to the name. If this process finished
 * it earlier, it is opened at its end. */
gt_status gtap_path_open(const char *path, const char *run, char used[PATH_MAX], int *descriptor);

/* Makes the folders above a file. It changes `path` meanwhile, but restores it. */
void gtap_path_make_folders(char *path);

/* Whether the file is a trace with that setting of `run`. */
bool gtap_path_is_of_run(const char *path, const char *run);

/* Remembers a finished trace, so that gtap_path_open appends to it rather than emptying it. */
void gtap_path_remember(int descriptor);

#endif
