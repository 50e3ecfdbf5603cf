/* The source that drains one tap's lanes. */
#ifndef SOURCE_LANES_H
#define SOURCE_LANES_H

#include <gputap/gputap.h>

#include "backend/rings.h"
#include "event/catalog.h"
#include "event/sink.h"

struct lanes_setup {
    const struct rings *rings;
    const struct gt_tap_options *names; /* of sites and roles; read only while opening */
    struct catalog *catalog;
    struct sink *sink;
    int64_t (*now_ns)(void);
    uint32_t process;
    uint32_t tap;
};

gt_status lanes_open(const struct lanes_setup *setup, struct source **source);

/* Pauses the writers for good. The rings stay mapped. */
void lanes_close(struct source *source);

#endif
