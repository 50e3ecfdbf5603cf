/* For the programs that tests trace, which have no cmocka. */
#ifndef SUPPORT_PROGRAM_H
#define SUPPORT_PROGRAM_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define EXPECT(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

static inline void sleep_ms(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

#endif
