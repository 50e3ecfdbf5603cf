/* A table of fields describes a struct, so that the same code can copy any such struct, write it
 * as JSON and read it back. */
#ifndef EVENT_NOTE_FIELDS_H
#define EVENT_NOTE_FIELDS_H

#include <cjson/cJSON.h>

#include "base/arena.h"
#include "base/json/writer.h"

/* Each comment gives the type in C, and then the value that is left out of the JSON. */
enum field_type {
    FIELD_END,        /* ends a table */
    FIELD_TEXT,       /* const char *; NULL */
    FIELD_CHARS,      /* an array of char; "" */
    FIELD_BOOL,       /* bool */
    FIELD_WHOLE,      /* any 64-bit integer; negative as an int64_t */
    FIELD_INT,        /* int64_t */
    FIELD_UINT,       /* uint64_t */
    FIELD_UINT32,     /* uint32_t */
    FIELD_MEASURED,   /* double; negative */
    FIELD_DOUBLE,     /* double; NaN */
    FIELD_WORD,       /* an enumeration, written as one of `words`; 0 */
    FIELD_THROTTLING, /* GT_THROTTLED_BY_ bits in an int64_t, written as words; negative */
    FIELD_RANKS,      /* struct gt_rank_list, of which the ranks are written; a negative count */
    FIELD_OBJECT,     /* a struct that `parts` describes */
    FIELD_LIST,       /* a pointer to items that `parts` describes, as one part if it has no key */
    FIELD_MAP         /* like a list, but an item's two parts are a member's key and its value */
};

struct note_field {
    const char *key;
    enum field_type type;
    size_t offset;
    size_t size;         /* of the field, or of one item of a list or a map */
    bool is_required;    /* a note without it is not read, and copying turns NULL into "" */
    bool omit_if_zero;   /* a FIELD_UINT of 0 and an empty list or map are left out */
    size_t flag_end;     /* if not 0, the offset just past a bool that says whether it is present */
    size_t count_offset; /* of the size_t that counts the items */
    size_t max_items;    /* copying and reading drop further items; or the number of `words` */
    const struct note_field *parts;
    const char *const *words;
};

/* The tables that are also used outside notes, from tables.c. */
extern const struct note_field log_fields[], alert_fields[], active_fields[];
extern const struct note_field region_statistics_fields[];

/* Returns the bit that stands for the table's field `key` in a set of fields, or 0. */
uint64_t fields_bit(const struct note_field *fields, const char *key);

/* Writes the struct as members of the open JSON object, except the fields in the set `left_out`. */
void fields_write(struct json_writer *json, const struct note_field *fields, const void *object,
                  uint64_t left_out);

/* Like fields_write, but writes a whole object as the next item of the open JSON array. */
void fields_write_item(struct json_writer *json, const struct note_field *fields, const void *item);

/* Fills the struct from `json`, which may be anything. Returns the set of fields for which `json`
 * has no member of the right type. */
uint64_t fields_read(const cJSON *json, const struct note_field *fields, void *object,
                     struct arena *arena);

/* Calls `move` for each pointer that can be reached from the struct, outer ones first, and stores
 * the pointer that it returns. `size` is the size of all a list's items, or 0 for a text. */
typedef void *field_mover(void *context, const void *pointer, size_t size);
void fields_move(const struct note_field *fields, void *object, field_mover *move, void *context);

/* Points the struct at copies of all that it points to, with texts cut at `max_text_bytes`. */
void fields_own(const struct note_field *fields, void *object, struct arena *arena,
                size_t max_text_bytes);

#endif
