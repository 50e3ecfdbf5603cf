/* The diagnostics that a process's notes say still fail. A note from a file may be anything. */
#ifndef REPORT_LATEST_NOTES_H
#define REPORT_LATEST_NOTES_H

#include "analysis/statistics/notes.h"
#include "base/json/members.h"

/* An array of the notes on those that failed in the last round, the newest first and each with
 * `time_ns`, for the caller to delete; or NULL. */
cJSON *standing_failures(const struct notes *notes);

#endif
