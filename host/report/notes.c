/* A list for each kind of note, over all ranks. Each note is parsed and written again, since a file
 * may hold anything. */
#include "report/notes.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <string.h>

enum { MAX_NESTED = 16 };

static const char *const keys[NOTE_KINDS] = {"log",    "alerts",      "operations",
                                             "states", "diagnostics", "dumps"};

static void write_value(struct json_writer *json, const char *key, const cJSON *value, int depth)
{
    double number = value->valuedouble;
    if (cJSON_IsString(value)) {
        json_string(json, key, value->valuestring);
    } else if (cJSON_IsBool(value)) {
        json_bool(json, key, cJSON_IsTrue(value));
    } else if (cJSON_IsNumber(value) && fabs(number) < 0x1p63 && number == floor(number)) {
        json_int(json, key, (int64_t)number);
    } else if (cJSON_IsNumber(value)) {
        json_double(json, key, number);
    } else if ((cJSON_IsObject(value) || cJSON_IsArray(value)) && depth < MAX_NESTED) {
        json_open(json, key, cJSON_IsObject(value) ? '{' : '[');
        for (const cJSON *part = value->child; part; part = part->next)
            write_value(json, part->string, part, depth + 1);
        json_close(json, cJSON_IsObject(value) ? '}' : ']');
    }
}

static void write_note(struct json_writer *json, const struct kept_note *note, int64_t rank)
{
    cJSON *object = cJSON_Parse(note->json);
    if (cJSON_IsObject(object)) {
        json_open(json, NULL, '{');
        json_int(json, "rank", rank);
        if (!cJSON_GetObjectItemCaseSensitive(object, "time_ns"))
            json_int(json, "time_ns", note->time_ns);
        for (const cJSON *member = object->child; member; member = member->next)
            if (strcmp(member->string, "rank") != 0)
                write_value(json, member->string, member, 0);
        json_close(json, '}');
    }
    cJSON_Delete(object);
}

void report_notes_json_of(const gt_snapshot *snapshot, enum note_kind kind,
                          struct json_writer *json)
{
    json_open(json, keys[kind], '[');
    if (snapshot)
        vector_each (&snapshot->ranks, const struct rank_row, rank)
            vector_each (&rank->notes.kinds[kind], const struct kept_note, note)
                write_note(json, note, rank->process.rank);
    json_close(json, ']');
}

void report_notes_json(const gt_snapshot *snapshot, struct json_writer *json)
{
    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
        report_notes_json_of(snapshot, kind, json);
}
