/* Reads the small text files of /proc and sysfs. */
#include "system/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 4096, MAX_BYTES = 1 << 20 };

const char *system_file_text(struct buffer *space, const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    buffer_clear(space);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return "";

    for (ssize_t size = 1; size > 0 && space->size < MAX_BYTES;) {
        uint8_t *out = buffer_reserve(space, READ_BYTES);
        size = out ? read(descriptor, out, READ_BYTES) : 0;
        space->size += (size_t)MAX(size, 0);
    }
    close(descriptor);

    buffer_terminate(space);
    return buffer_text(space);
}

int64_t system_file_number(const char *folder, const char *name, const char *key)
{
    struct buffer space = {0};
    const char *text = system_text_after(system_file_text(&space, folder, name), key ? key : "");
    int64_t number = system_text_number(&text);
    buffer_free(&space);
    return number;
}

const char *system_text_after(const char *text, const char *key)
{
    for (; text; text = system_text_next_line(text))
        if (!strncmp(text, key, strlen(key)))
            return text + strlen(key);
    return NULL;
}

int64_t system_text_number(const char **text)
{
    const char *start = *text ? *text + strspn(*text, " \t") : "";
    if (*start < '0' || *start > '9')
        return -1;

    char *end;
    int64_t number = strtoll(start, &end, 10);
    *text = end;
    return number;
}

const char *system_text_next_line(const char *text)
{
    const char *end = strchr(text, '\n');
    return end && end[1] ? end + 1 : NULL;
}
