/* One run of tracing: its sources and sinks, and the polling thread that joins them. */
#ifndef RUNTIME_PIPELINE_H
#define RUNTIME_PIPELINE_H

#include <gputap/gputap.h>

#include "analysis/messages.h"
#include "format/recorder.h"
#include "source/host_threads.h"
#include "source/poller.h"

/* Once it runs, only the polling thread may touch it: use poller_call. */
struct pipeline {
    struct poller poller;
    struct catalog catalog;
    uint32_t process;
    bool paused;

    struct host_threads host_threads;

    /* The chain of sinks, in order. */
    struct messages messages;
    struct recorder recorder;
    struct statistics statistics;
    bool recording;

    struct vector open_spans;
    struct vector left_open; /* when their taps closed, with their ages then */
    int64_t next_checkpoint_ns;
};

gt_status pipeline_start(const struct gt_config *settings, const char *settings_text,
                         struct pipeline **out);

/* The taps must have been closed. */
void pipeline_stop(struct pipeline *pipeline);

/* These run on the polling thread. */
void pipeline_list_open(struct pipeline *pipeline);
void pipeline_checkpoint(struct pipeline *pipeline, bool whole);

#endif
