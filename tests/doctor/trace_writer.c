/* Writes the traces that generated.py describes on stdin, with the real encoder. A line is one of
 *   rank RANK HOST ALIVE_NS EPOCH_NS FINISHED
 *   done|open COMMUNICATOR RANK SIZE FUNCTION PEER NUMBER START_NS DURATION_NS
 *   span NAME AGE_NS
 *   note KIND JSON */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "event/note/note.h"
#include "gtap/encoder.h"
#include "gtap/file.h"

static struct {
    struct catalog catalog;
    struct gtap_file *file;
    struct gtap_encoder encoder;
    struct vector open_operations;
    struct vector open_spans;
    bool finished;
} trace;

static const char *word(void)
{
    const char *next = strtok(NULL, " \n");
    return next ? next : "";
}

static int64_t number(void)
{
    return strtoll(word(), NULL, 10);
}

static void end_trace(void)
{
    if (!trace.file)
        return;

    sink_open_spans(&trace.encoder.sink, 0, &trace.open_spans);
    sink_open_operations(&trace.encoder.sink, 0, &trace.open_operations);
    gtap_encoder_record_alive(&trace.encoder);
    gtap_encoder_cut(&trace.encoder);
    if (trace.finished)
        gtap_encoder_end(&trace.encoder);

    gtap_encoder_free(&trace.encoder);
    gtap_file_close(trace.file);
    vector_free(&trace.open_operations);
    vector_free(&trace.open_spans);
    catalog_free(&trace.catalog);
    memset(&trace, 0, sizeof trace);
}

static void begin_trace(const char *folder)
{
    end_trace();
    struct process *process = catalog_process(&trace.catalog, catalog_add_process(&trace.catalog));
    process->rank = number();
    process->pid = 1000 + process->rank;
    process->host = text_intern(&trace.catalog.names, word());
    process->alive_ns = number();
    process->epoch_offset_ns = number();
    trace.finished = number();
    catalog_add_device(&trace.catalog,
                       (struct device){.key = {0, GT_BACKEND_CUDA, process->rank % 8}});

    char path[4096];
    snprintf(path, sizeof path, "%s/rank-%d.gtap", folder, (int)process->rank);
    if (gtap_file_open(&(struct gtap_target){.path = path}, UINT64_MAX, &(uint64_t){0},
                       &trace.file) != GT_OK) {
        log_warning("%s", gt_last_error());
        exit(EXIT_FAILURE);
    }
    gtap_encoder_init(&trace.encoder, &trace.catalog, 0, gtap_file_append, trace.file);
}

static void add_operation(bool is_open)
{
    struct member member = {0};
    member.key.communicator = (uint64_t)number();
    member.key.rank = (uint32_t)number();
    member.size = (uint32_t)number();

    struct operation operation = {OPERATION_UNMEASURED, .count = 250, .bytes = 1000,
                                  .timing = TIMING_DEVICE};
    operation.member = catalog_add_member(&trace.catalog, member);
    operation.site = catalog_add_site(&trace.catalog, (struct site){.name = word()});
    operation.datatype = text_intern(&trace.catalog.names, "float");
    operation.peer = (int32_t)number();
    operation.sequence = (uint64_t)number() + 1;
    operation.start_ns = number();
    operation.duration_ns = number();

    if (is_open)
        operations_add(&trace.open_operations, &operation);
    else
        sink_operation(&trace.encoder.sink, &operation);
}

static void add_span(void)
{
    struct instance span = {0};
    span.site = catalog_add_site(
        &trace.catalog, (struct site){.name = word(), .kind = EVENT_SPAN, .origin = ORIGIN_HOST});
    span.track = catalog_add_track(
        &trace.catalog, (struct track){.number = 1, .device = NONE, .origin = ORIGIN_HOST});
    span.duration_ns = number();
    span.time_ns = catalog_process(&trace.catalog, 0)->alive_ns - span.duration_ns;
    instances_add(&trace.open_spans, &span);
}

static void add_note(void)
{
    struct note note = {.kind = (enum note_kind)number(), .time_ns = NS_PER_S};
    const char *json = strtok(NULL, "\n");
    struct reader text = {(const uint8_t *)json, json ? strlen(json) : 0, false};
    note_decode(note, text, &trace.encoder.sink);
}

int main(int argc, char **argv)
{
    char line[4096];
    while (argc == 2 && fgets(line, sizeof line, stdin)) {
        const char *kind = strtok(line, " ");
        if (!strcmp(kind, "rank"))
            begin_trace(argv[1]);
        else if (!strcmp(kind, "span"))
            add_span();
        else if (!strcmp(kind, "note"))
            add_note();
        else
            add_operation(!strcmp(kind, "open"));
    }
    end_trace();
    return argc == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
