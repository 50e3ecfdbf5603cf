/* An example source. It traces a made-up library that buffers "ticks" until it is flushed. */
#ifndef NEW_SOURCE_TICKER_H
#define NEW_SOURCE_TICKER_H

#include "source/source.h"

/* The made-up library's state. */
extern struct ticker {
    bool is_started;
    bool was_forked;
    uint64_t buffered_ticks;
} ticker;

void ticker_start(void);
void ticker_stop(void);
void ticker_flush(enum flush_depth depth);
void ticker_after_fork(void);
extern const struct record_handler ticker_handler;

/* Its row in the table of sources. */
#define TICKER_ROW                    \
    {.name = "ticker",                \
     .variable = "TICKER_PLUGIN",     \
     .library = "null",               \
     .start = ticker_start,           \
     .stop = ticker_stop,             \
     .flush = ticker_flush,           \
     .after_fork = ticker_after_fork, \
     .handler = &ticker_handler}

#endif
