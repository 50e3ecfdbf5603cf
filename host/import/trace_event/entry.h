/* Splits one entry of a Chrome trace into its fields and arguments, which stay JSON text. */
#ifndef IMPORT_TRACE_EVENT_ENTRY_H
#define IMPORT_TRACE_EVENT_ENTRY_H

#include "base/json/reader.h"

enum field {
    FIELD_PHASE,
    FIELD_CATEGORY,
    FIELD_NAME,
    FIELD_PID,
    FIELD_TID,
    FIELD_START,
    FIELD_DURATION,
    FIELD_ID,
    FIELD_BYTES, /* from here on, within "args" */
    FIELD_CORRELATION,
    FIELD_FAILED,
    FIELD_OTHER,
    FIELDS
};

/* Further arguments are not listed, though they may still be fields. */
enum { ENTRY_MAX_ARGUMENTS = 128 };

struct argument {
    struct json_text key;
    struct json_text value; /* a string without its quotes, or a container with its brackets */
    bool is_string;
};

/* The texts point into the input, and are valid until that is next read. */
struct entry {
    struct json_text fields[FIELDS];
    size_t argument_count;
    struct argument arguments[ENTRY_MAX_ARGUMENTS + 1]; /* the last takes the surplus */

    /* Where the texts of an entry that needed decoding or repair are. */
    struct buffer field_copies[FIELDS];
    struct buffer argument_copies[ENTRY_MAX_ARGUMENTS + 1][2];
};

/* Reads the next item of an array. Returns false if that is no object. */
bool entry_read(struct entry *entry, struct json_reader *json);
void entry_clear(struct entry *entry);
void entry_free(struct entry *entry);

struct json_text entry_argument(const struct entry *entry, const char *key);

/* Adds the arguments that are numbers, strings or short lists to an event's details. */
void entry_put_arguments(const struct entry *entry, struct buffer *details);

/* These add only what the analysis reads: an operator's inputs, a memory total, or one number. */
void entry_put_inputs(const struct entry *entry, struct buffer *details);
void entry_put_allocation(const struct entry *entry, struct buffer *details);
void entry_put_integer(const struct entry *entry, const char *key, struct buffer *details);

#endif
