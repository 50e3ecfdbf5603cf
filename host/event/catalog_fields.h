/* Describes the fields of each kind of catalog entry, for the code that stores entries and reads
 * them back: .gtap traces, exported Chrome traces and partial results. */
#ifndef EVENT_CATALOG_FIELDS_H
#define EVENT_CATALOG_FIELDS_H

#include "event/catalog.h"

/* An entry refers only to entries of earlier tables. */
enum catalog_table {
    CATALOG_PROCESSES,
    CATALOG_DEVICES,
    CATALOG_MEMBERS,
    CATALOG_TRACKS,
    CATALOG_SITES,
    CATALOG_TABLES
};

union catalog_entry {
    struct process process;
    struct device device;
    struct member member;
    struct track track;
    struct site site;
};

/* Where entries are stored. Each form has all the fields of the one before it, and some more. */
enum stored_form { FORM_TRACE, FORM_EXPORT, FORM_PARTIAL_RESULT };

struct catalog_field {
    const char *key; /* its name in JSON; NULL ends a list */
    size_t offset;
    size_t size;
    enum stored_type {
        STORED_TEXT,
        STORED_SIGNED, /* an int64_t */
        STORED_UNSIGNED,
        STORED_PROCESS, /* a process's number */
        STORED_DEVICE,  /* a device's number, or NONE */
        STORED_BYTES    /* a struct or an array, which only the same build can read back */
    } type;
    enum stored_form first_form;
    uint32_t choices; /* how many values an enumeration has; otherwise 0 */
    bool is_optional; /* a trace's item may end before it, if it and all after it are zero */
};

/* The list of each table's fields, in the order in which a trace has them. */
extern const struct catalog_field *const catalog_fields[CATALOG_TABLES];

uint32_t catalog_count(const struct catalog *catalog, enum catalog_table table);
union catalog_entry catalog_entry(const struct catalog *catalog, enum catalog_table table,
                                  uint32_t number);

/* Returns the entry's number, or NONE if its table is full. Intern a process's strings first. */
uint32_t catalog_add_entry(struct catalog *catalog, enum catalog_table table,
                           const union catalog_entry *entry);

/* Maps the numbers that a file gave its entries to their numbers in the reader's catalog. */
struct renumbering {
    struct vector tables[CATALOG_TABLES]; /* uint32_t: the catalog's number + 1 */
};

/* Returns NONE for an entry that the file has not defined, or that did not fit the catalog. */
static inline uint32_t renumbering_get(const struct renumbering *numbers, enum catalog_table table,
                                       uint64_t in_file)
{
    const uint32_t *number = vector_get(&numbers->tables[table], uint32_t, in_file);
    return number ? *number - 1 : NONE;
}

/* Returns false if memory ran out. */
bool renumbering_set(struct renumbering *numbers, enum catalog_table table, uint64_t in_file,
                     uint32_t number);
void renumbering_free(struct renumbering *numbers);

#endif
