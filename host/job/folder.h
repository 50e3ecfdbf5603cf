/* Lists the traces of one run in a folder. An input FOLDER stands for its latest run, FOLDER@N for
 * its Nth, and FOLDER@all for all of them. */
#ifndef JOB_FOLDER_H
#define JOB_FOLDER_H

#include "base/buffer.h"
#include "base/status.h"
#include "base/vector.h"

/* Returns how much of the input is the path of a folder, or 0 if it names none. */
size_t folder_length_in(const char *input);

/* Returns a number that changes when a trace comes into the folder, or leaves it. */
uint64_t folder_hash_of(const char *input);

/* Appends the run's files to a vector of struct trace_file, in order of name. The caller frees
 * them, also after a failure. `notice` gets a line for each thing that was left out and that users
 * should know of. A folder with no trace gives no files, and no error. */
gt_status folder_list(const char *input, struct vector *files, struct buffer *notice);

#endif
