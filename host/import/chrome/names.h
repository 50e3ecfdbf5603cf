/* Finds the sites and tracks that a Chrome trace's entries name, and caches them by spelling. */
#ifndef IMPORT_CHROME_NAMES_H
#define IMPORT_CHROME_NAMES_H

#include "event/catalog.h"
#include "import/kineto/kineto.h"
#include "import/trace_event/entry.h"

/* What an entry's category and name stand for. */
struct entry_site {
    uint32_t site; /* or NONE */
    uint8_t origin;
    uint8_t role;         /* enum kineto_role */
    const char *function; /* of an operator that launches communication */
};

struct name_budget {
    size_t names;
    size_t bytes;
};

/* The caller sets the catalog, and before each entry the import and process of its rank. */
struct chrome_names {
    struct catalog *catalog;
    struct import *import;
    uint32_t process;

    struct buffer key;
    struct table spellings;
    struct vector sites; /* struct entry_site, by spelling */
    struct name_budget spent[2];
    struct table threads;
    struct table labels; /* of threads and processes, from metadata */
};

/* `counter_key` names one of a counter entry's several values, or is absent. */
struct entry_site chrome_names_site(struct chrome_names *names, const struct entry *entry,
                                    enum event_kind kind, struct json_text counter_key);

/* Asynchronous spans overlap freely, so they get a track beside their thread's. */
uint32_t chrome_names_track(struct chrome_names *names, const struct entry *entry,
                            enum origin origin, bool asynchronous);

void chrome_names_take_metadata(struct chrome_names *names, const struct entry *entry);

/* Gives the tracks the names from the metadata, which PyTorch writes last. */
void chrome_names_finish(struct chrome_names *names);
void chrome_names_free(struct chrome_names *names);

/* Returns the number of the GPU that an entry on a GPU ran on. */
int64_t chrome_gpu_of(const struct entry *entry);

/* These hash the entry's pid, and its pid and tid, which may be numbers or text. */
uint64_t chrome_process_key(const struct entry *entry);
uint64_t chrome_thread_key(const struct entry *entry);

#endif
