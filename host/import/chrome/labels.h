/* What one entry of a Chrome trace shows about its process: its rank, and its kind of work. */
#ifndef IMPORT_CHROME_LABELS_H
#define IMPORT_CHROME_LABELS_H

#include "import/trace_event/entry.h"

/* How a file names a rank. */
struct rank_label {
    uint64_t key; /* 0 if it does not */
    int64_t number;
};

/* A negative number gives no label. */
struct rank_label chrome_label_numbered(int64_t number);

/* These read a name such as SGLang's "[TP01] 4711", a process's name, and the argument "rank". */
struct rank_label chrome_label_in(struct json_text name);
struct rank_label chrome_label_in_metadata(const struct entry *entry);
struct rank_label chrome_label_in_arguments(const struct entry *entry);

/* Returns the label that a merging tool put in the entry's pid or its arguments. */
struct rank_label chrome_label_of(const struct entry *entry);

enum entry_kind { OF_OTHER = 0, OF_OPERATOR = 1, OF_CALL = 2, OF_ANNOTATION = 4, OF_GPU = 8 };
enum { OF_HOST = OF_OPERATOR | OF_CALL | OF_ANNOTATION };

enum entry_kind chrome_kind_of(const struct entry *entry);

/* Whether a call gives the GPU work: a kernel, a graph, a copy or a fill. */
bool chrome_is_launch(const struct entry *call);

#endif
