/* What `gputap run` says once its command has ended. */
#ifndef CLI_RUN_SUMMARY_H
#define CLI_RUN_SUMMARY_H

#include <stdbool.h>

/* What is added to a trace path that names a folder. */
#define RUN_FILE_IN_FOLDER "/rank-%r.gtap"

/* Of the traces of that run whose paths fit the pattern. It goes to stderr. */
void run_summary(const char *pattern, const char *run, bool others_go_on);

#endif
