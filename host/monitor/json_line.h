/* The JSON of the monitor's notes. */
#ifndef MONITOR_JSON_LINE_H
#define MONITOR_JSON_LINE_H

#include "base/json/writer.h"
#include "event/note.h"

/* A JSON object on one line, in memory. */
struct json_line {
    struct json_writer json;
    char *text;
    size_t size;
};

/* If it returns true, close the line and free its text. */
bool json_line_open(struct json_line *line);
bool json_line_close(struct json_line *line);

/* Closes, posts and frees. */
void json_line_post(struct json_line *line, enum note_kind kind);

#endif
