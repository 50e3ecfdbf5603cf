/* The `gputap` program: finds the command, and runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/command.h"

static const struct command *const commands[] = {&demo_command,    &run_command,    &top_command,
                                                 &control_command, &doctor_command, &report_command,
                                                 &export_command,  &diff_command};

static void list_commands(FILE *out)
{
    fputs("usage: gputap COMMAND [--help] ...\n       gputap --version\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(word, commands[i]->name))
            return commands[i]->run(commands[i], argc - 1, argv + 1);

    if (!strcmp(word, "--version")) {
        printf("gputap %s\n", gt_version());
        return EXIT_SUCCESS;
    }
    if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
        list_commands(stdout);
        return EXIT_SUCCESS;
    }

    if (argc > 1)
        log_warning("unknown command \"%s\"", word);
    list_commands(stderr);
    return EXIT_UNUSABLE;
}
