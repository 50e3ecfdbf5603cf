/* Writes and reads the contents of .gtap items, other than events. Traces, partial results and the
 * operations in an exported Chrome trace all use these. */
#ifndef GTAP_ITEMS_H
#define GTAP_ITEMS_H

#include "event/catalog_fields.h"
#include "event/sink.h"

/* The state for writing items to `out` or, if that is NULL, for reading them from `in`. Reading
 * checks every number, and sets in->failed at one that is out of range. */
struct gtap_coder {
    enum stored_form form;

    struct buffer *out;
    /* If set, this is called with each catalog entry that the item being written refers to. */
    void (*on_reference)(struct gtap_coder *coder, enum catalog_table table, uint32_t number);

    struct reader *in;
    struct catalog *catalog; /* takes the strings that are read */
    const struct renumbering *numbers;
    bool drops_breakdowns; /* digests of less than a whole site are counted as over the limit */
    bool saw_unknown;      /* a reference was not in `numbers`, and was read as NONE */
    uint64_t unparsed_note_bytes; /* the memory that notes too large to parse would have taken */
    struct vector parts;          /* of the last operation read */
    struct vector slowest;        /* of the last digest read */
};

/* Writes or reads the fields that the coder's form has. Reading leaves the others as they are. */
void gtap_code_entry(struct gtap_coder *coder, enum catalog_table table,
                     union catalog_entry *entry);

void gtap_code_alignment(struct gtap_coder *coder, struct alignment *alignment);
void gtap_code_start(struct gtap_coder *coder, struct process_start *start);

/* `summary` starts as all zeros, and the caller clears it once it is done with the digest. */
void gtap_put_digest(struct gtap_coder *coder, const struct digest *digest);
struct digest gtap_get_digest(struct gtap_coder *coder, struct summary *summary);

/* Reading replaces what the vector of struct instance held. */
void gtap_put_open_spans(struct gtap_coder *coder, const struct vector *spans);
void gtap_get_open_spans(struct gtap_coder *coder, struct vector *spans);

/* None of the following stores the process, so the reader supplies it. */
void gtap_put_operation(struct gtap_coder *coder, const struct operation *operation);
struct operation gtap_get_operation(struct gtap_coder *coder, uint32_t process);

void gtap_put_open_operations(struct gtap_coder *coder, const struct vector *operations);
void gtap_get_open_operations(struct gtap_coder *coder, uint32_t process,
                              struct vector *operations);

void gtap_put_sums(struct gtap_coder *coder, const struct operation_sums *sums);
struct operation_sums gtap_get_sums(struct gtap_coder *coder, uint32_t process);

void gtap_coder_free(struct gtap_coder *coder);

#endif
