/* Declares the commands of `gputap`, and the helpers that they all use. */
#ifndef CLI_COMMON_COMMAND_H
#define CLI_COMMON_COMMAND_H

#include <getopt.h>

#include "base/status.h"
#include "job/job.h"

enum { EXIT_UNUSABLE = 2 /* bad usage or input */ };

/* One command: the texts of its --help, and its main function, which returns the exit status. */
struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    const char *details;
    void (*print_details)(void); /* in place of `details`, if they are not constant */
    int (*run)(const struct command *command, int argc, char **argv);
};

extern const struct command demo_command;
extern const struct command run_command;
extern const struct command top_command;
extern const struct command control_command;
extern const struct command report_command;
extern const struct command export_command;
extern const struct command diff_command;
extern const struct command doctor_command;

/* As getopt_long, but it deals with --help and with mistakes itself, and exits. */
int cli_next_option(const struct command *command, int argc, char **argv, const char *letters,
                    const struct option *options);

/* These print to stderr, and return EXIT_UNUSABLE. */
int cli_bad_usage(const struct command *command, const char *format, ...) PRINTF_LIKE(2);
int cli_failed(void);

/* Gives the path of a file in lib/gputap, wherever this program is installed. */
void cli_module_path(const char *file, char *path, size_t size);

/* Joins the other copies of this command that mpirun started. Returns NULL if there are none. */
const struct job_peers *peers_join(void);
void peers_leave(void);

#endif
