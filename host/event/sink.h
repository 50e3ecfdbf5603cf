/* The interfaces between sources, which produce events, and sinks, which consume them. Neither side
 * knows more of the other than this. */
#ifndef EVENT_SINK_H
#define EVENT_SINK_H

#include "base/vector.h"
#include "event/batch.h"
#include "event/operation_sums.h"
#include "event/summary.h"

struct note;

/* How a sink may be given a batch while several polling threads drain, each its own lanes. */
enum sharing {
    SHARING_NONE,   /* with the other threads stopped, since it may grow a table or the catalog */
    SHARING_LOCKED, /* under a lock */
    SHARING_FREE    /* at the same time as other batches */
};

/* Any of the functions may be NULL. Sinks form a chain, and each gets everything. */
struct sink {
    void (*events)(struct sink *sink, const struct batch *batch);
    enum sharing (*sharing)(struct sink *sink, const struct batch *batch); /* NULL means locked */
    void (*count)(struct sink *sink, enum trace_counter counter, uint64_t amount);
    /* Replaces the list of the process's open spans (struct instance). */
    void (*open_spans)(struct sink *sink, uint32_t process, const struct vector *spans);
    /* Takes statistics of events that will not be passed one by one. */
    void (*digest)(struct sink *sink, const struct digest *digest);

    /* An operation has begun. Its host span will follow, and perhaps spans tagged with its id. */
    void (*begun)(struct sink *sink, const struct operation *operation);
    /* A transfer that has begun made this call, whose copy on the GPU will follow. */
    void (*served)(struct sink *sink, uint64_t transfer, uint64_t call);
    void (*operation)(struct sink *sink, const struct operation *operation);
    /* Takes sums of operations that will not be passed one by one. */
    void (*sums)(struct sink *sink, const struct operation_sums *sums);
    /* Replaces the list of the process's unfinished collectives (struct operation). */
    void (*open_operations)(struct sink *sink, uint32_t process, const struct vector *operations);
    /* The member's communicator has been destroyed, or its process is ending. */
    void (*member_left)(struct sink *sink, uint32_t member);
    void (*note)(struct sink *sink, const struct note *note);

    bool takes_columns;   /* else a batch in columns is made into events for it */
    bool wants_arguments; /* importers make details only if some sink sets this */
    struct sink *next;
};

/* Each of these calls one callback of every sink in the chain. sink_add_count calls `count`. */
void sink_events(struct sink *chain, const struct batch *batch);
void sink_events_except(struct sink *chain, const struct sink *left_out, const struct batch *batch);
void sink_add_count(struct sink *chain, enum trace_counter counter, uint64_t amount);
void sink_open_spans(struct sink *chain, uint32_t process, const struct vector *spans);
void sink_digest(struct sink *chain, const struct digest *digest);
void sink_begun(struct sink *chain, const struct operation *operation);
void sink_served(struct sink *chain, uint64_t transfer, uint64_t call);
void sink_operation(struct sink *chain, const struct operation *operation);
void sink_sums(struct sink *chain, const struct operation_sums *sums);
void sink_open_operations(struct sink *chain, uint32_t process, const struct vector *operations);
void sink_member_left(struct sink *chain, uint32_t member);
void sink_note(struct sink *chain, const struct note *note);

/* These append a copy, unless it did not fit the catalog. operations_add takes no transfer. */
void instances_add(struct vector *instances, const struct instance *instance);
void operations_add(struct vector *operations, const struct operation *operation);

/* Replaces the process's vector of instances. Returns false if memory ran out. */
bool instances_replace(struct vector *by_process, uint32_t process, const struct vector *spans);

/* How soon a source wants to be drained again. */
enum pressure { PRESSURE_IDLE, PRESSURE_LIGHT, PRESSURE_HEAVY };

/* A live source. Only the polling thread calls it. */
struct source {
    /* A thorough drain also collects counts of losses, and leaves nothing that has arrived. */
    enum pressure (*drain)(struct source *source, bool thorough);
    /* Appends a struct instance for each open span. */
    void (*list_open)(struct source *source, struct vector *spans);
    /* Appends one whose site is NONE for each open lane with no open span. It may be NULL. */
    void (*list_between_spans)(struct source *source, struct vector *spans);
    void (*pause)(struct source *source, bool paused);
    struct source *next;
};

#endif
