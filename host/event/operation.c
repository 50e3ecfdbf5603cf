/* Lists the collective functions, with how each synchronises its ranks and loads their links. */
#include "event/operation.h"

#include <string.h>

#include "event/communication.h"

static const struct function functions[] = {
    {"AllReduce", .synchronizes = true, .bus_shares = 2},
    {"AllGather", .synchronizes = true, .from_each_rank = true, .bus_shares = 1},
    {"ReduceScatter", .synchronizes = true, .from_each_rank = true, .bus_shares = 1},
    {"AlltoAll", .synchronizes = true, .from_each_rank = true, .bus_shares = 1},
    {"Gather", .from_each_rank = true, .bus_shares = 1},
    {"Scatter", .from_each_rank = true, .bus_shares = 1},
    {"Barrier", .synchronizes = true},
    {"Dispatch", .synchronizes = true},
    {"Combine", .synchronizes = true},
    {SOME_COLLECTIVE, .synchronizes = true},
    {"Broadcast", .bus_whole = 1},
    {"Reduce", .bus_whole = 1},
    {"Send", .counterpart = "Recv", .bus_whole = 1},
    {"Recv", .counterpart = "Send", .bus_whole = 1},
    {.name = NULL},
};

const struct function *function_named(const char *name)
{
    const struct function *function = functions;
    while (function->name && strcasecmp(function->name, name) != 0)
        function++;
    return function;
}

const char *const function_words[] = {"AllReduce", "ReduceScatter", "AllGather", "AllToAll",
                                      "Broadcast", "SendRecv",      "Reduce",    "Barrier",
                                      "Gather",    "Scatter",       "Send",      "Recv"};
