/* Reads the small text files of /proc and sysfs. A number that cannot be read is -1. */
#ifndef SYSTEM_FILE_H
#define SYSTEM_FILE_H

#include "base/buffer.h"

/* Returns the file's text, which `space` holds until its next use, or "". */
const char *system_file_text(struct buffer *space, const char *folder, const char *name);

/* Returns the number that starts the file or, given a `key`, that follows it at a line's start. */
int64_t system_file_number(const char *folder, const char *name, const char *key);

/* Returns what follows `key` at the start of a line, or NULL. */
const char *system_text_after(const char *text, const char *key);

/* Reads a whole number after any blanks, and moves past it. *text may be NULL. */
int64_t system_text_number(const char **text);

/* Returns the start of the next line, or NULL. */
const char *system_text_next_line(const char *text);

#endif
