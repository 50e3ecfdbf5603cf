/* The command line of gputap-allreduce. */
#ifndef ALLREDUCE_OPTIONS_H
#define ALLREDUCE_OPTIONS_H

#include <stdbool.h>

enum { MIN_RANKS = 2, MAX_RANKS = 8, MAX_CHANNELS = 16, NOT_GIVEN = -1 };

struct options {
    int rounds;
    int channels;
    int delay_ms;
    int slow_rank; /* or NOT_GIVEN, like the channel */
    int slow_channel;
};

enum outcome { OPTIONS_RUN, OPTIONS_HELP, OPTIONS_BAD };

/* Every rank gets the same result, so only the one with `prints` set prints help or an error. */
enum outcome options_parse(struct options *options, char **arguments, int ranks, bool prints);

#endif
