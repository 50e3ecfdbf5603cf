/* Writes JSON values to a stream one by one, with commas, indentation and escapes. */
#include "base/json/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

enum { LINED_DEPTH = 2 };

static void write_escape(FILE *out, uint32_t code_point)
{
    if (code_point > 0xffff)
        fprintf(out, "\\u%04x\\u%04x", 0xd800 + ((code_point - 0x10000) >> 10),
                0xdc00 + (code_point & 0x3ff));
    else
        fprintf(out, "\\u%04x", code_point);
}

static void write_quoted(FILE *out, const char *text, size_t size)
{
    const char *end = text + size;
    const char *unwritten = text;

    fputc('"', out);
    while (text < end) {
        size_t length = utf8_length(text, (size_t)(end - text));
        if (length && !utf8_is_control(text, length) && *text != '"' && *text != '\\') {
            text += length;
            continue;
        }

        fwrite(unwritten, 1, (size_t)(text - unwritten), out);
        if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else
            write_escape(out, length ? utf8_read(text, length) : 0xfffd);
        text += MAX(length, 1);
        unwritten = text;
    }
    fwrite(unwritten, 1, (size_t)(text - unwritten), out);
    fputc('"', out);
}

static void start_value(struct json_writer *json, const char *key)
{
    if (json->has_items)
        fputc(',', json->out);
    if (json->depth > 0 && json->depth <= LINED_DEPTH)
        fputs(json->depth == 1 ? "\n  " : "\n    ", json->out);
    else if (json->has_items)
        fputc(' ', json->out);
    json->has_items = true;

    if (key) {
        write_quoted(json->out, key, strlen(key));
        fputs(": ", json->out);
    }
}

void json_open(struct json_writer *json, const char *key, char bracket)
{
    start_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_items = false;
}

void json_close(struct json_writer *json, char bracket)
{
    if (json->has_items && json->depth <= LINED_DEPTH)
        fputs(json->depth == 1 ? "\n" : "\n  ", json->out);
    fputc(bracket, json->out);
    json->has_items = true;
    if (--json->depth == 0)
        fputc('\n', json->out);
}

void json_string_sized(struct json_writer *json, const char *key, const void *text, size_t size)
{
    start_value(json, key);
    write_quoted(json->out, size ? text : "", size);
}

void json_string(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        json_string_sized(json, key, text, strlen(text));
}

void json_int(struct json_writer *json, const char *key, int64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void json_uint(struct json_writer *json, const char *key, uint64_t value)
{
    start_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_bool(struct json_writer *json, const char *key, bool value)
{
    start_value(json, key);
    fputs(value ? "true" : "false", json->out);
}

void json_double(struct json_writer *json, const char *key, double value)
{
    start_value(json, key);
    fprintf(json->out, isfinite(value) ? "%s" : "\"%s\"", text_of_double(value).text);
}

void json_index(struct json_writer *json, const char *key, int64_t index)
{
    if (index >= 0)
        json_int(json, key, index);
}

void json_microseconds(struct json_writer *json, const char *key, int64_t ns)
{
    uint64_t magnitude = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    start_value(json, key);
    fprintf(json->out, "%s%" PRIu64 ".%03" PRIu64, ns < 0 ? "-" : "", magnitude / 1000,
            magnitude % 1000);
}
