/* Making a note in memory, and posting it. */
#include "monitor/json_line.h"

#include <stdlib.h>

bool json_line_open(struct json_line *line)
{
    /* The writer breaks lines only near the top. */
    enum { BELOW_LINE_BREAKS = 3 };

    *line = (struct json_line){.json.depth = BELOW_LINE_BREAKS};
    line->json.out = open_memstream(&line->text, &line->size);
    if (line->json.out)
        json_open(&line->json, NULL, '{');
    return line->json.out != NULL;
}

bool json_line_close(struct json_line *line)
{
    json_close(&line->json, '}');
    bool whole = !ferror(line->json.out);
    return fclose(line->json.out) == 0 && whole;
}

void json_line_post(struct json_line *line, enum note_kind kind)
{
    if (json_line_close(line))
        notes_post(kind, line->text, line->size);
    free(line->text);
}
