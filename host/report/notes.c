/* Writes the notes of all ranks into the JSON report, as one list for each kind. */
#include "event/note/fields.h"
#include "report/sections.h"

/* Every note starts with its rank, and has a time: its content's own, or else the note's. */
static void write_note(struct json_writer *json, const struct note *note, int64_t rank)
{
    const struct note_field *fields = note_types[note->kind].fields;
    json_open(json, NULL, '{');
    json_int(json, "rank", rank);
    if (!(fields_bit(fields, "time_ns") & ~note->absent))
        json_int(json, "time_ns", note->time_ns);
    fields_write(json, fields, note->content, note->absent | fields_bit(fields, "rank"));
    json_close(json, '}');
}

void report_notes_json_of(const gt_snapshot *snapshot, enum note_kind kind,
                          struct json_writer *json)
{
    json_open(json, note_types[kind].list_key, '[');
    if (snapshot)
        vector_each (&snapshot->ranks, const struct rank_row, rank)
            rolling_window_each (&rank->notes.kinds[kind], const struct note, note)
                write_note(json, note, rank->process.rank);
    json_close(json, ']');
}
