/* Parses options, prints usage and errors, and finds modules, for every command of `gputap`. */
#include "cli/common/command.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/phrase.h"
#include "base/text.h"

int cli_bad_usage(const struct command *command, const char *format, ...)
{
    char message[512];
    FORMAT_INTO(message, format);

    log_warning("%s", message);
    fprintf(stderr, "usage: gputap %s %s\n", command->name, command->arguments);
    return EXIT_UNUSABLE;
}

int cli_failed(void)
{
    log_warning("%s", gt_last_error());
    return EXIT_UNUSABLE;
}

int cli_next_option(const struct command *command, int argc, char **argv, const char *letters,
                    const struct option *options)
{
    struct phrase all_letters =
        phrase_of("%s:h%s", *letters == '+' ? "+" : "", letters + (*letters == '+'));

    /* Within a cluster of letters, optind stays where it is. */
    int before = optind;
    int letter = getopt_long(argc, argv, all_letters.text, options, NULL);
    bool is_long = letter == '?' && optind > before && !strncmp(argv[optind - 1], "--", 2);
    if (letter == 'h' || (is_long && !strcmp(argv[optind - 1], "--help"))) {
        printf("usage: gputap %s %s\n\n%s\n\n%s", command->name, command->arguments,
               command->summary, text_or_empty(command->details));
        if (command->print_details)
            command->print_details();
        exit(EXIT_SUCCESS);
    }

    if (letter == ':')
        exit(cli_bad_usage(command, "%s needs a value", argv[optind - 1]));
    if (letter == '?' && !is_long)
        exit(cli_bad_usage(command, "unknown option -%c", optopt));
    if (letter == '?')
        exit(cli_bad_usage(command, "unknown option %s", argv[optind - 1]));
    return letter;
}

void cli_module_path(const char *file, char *path, size_t size)
{
    char program[PATH_MAX] = "";
    const char *slash =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    snprintf(path, size, "%.*s/%s/%s", slash ? (int)(slash - program) : 0, program,
             GPUTAP_MODULES_FROM_PROGRAM, file);
}
