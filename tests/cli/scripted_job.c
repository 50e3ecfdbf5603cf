/* A traced program that does what each line of its input says, and then prints the status. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "event/note/note.h"
#include "event/sink.h"

enum { TILE, BARRIER };

static gt_lane lanes[4];

static void post(struct sink *sink, const struct note *note)
{
    (void)sink;
    notes_post(note);
}

/* A line is "VERB NUMBER NAME", and | in the name stands for a line feed. */
static gt_status perform(const char *verb, double number, char *name)
{
    for (char *bar = name; (bar = strchr(bar, '|'));)
        *bar = '\n';

    if (!strcmp(verb, "rate"))
        return gt_set_sample_rate(number);
    if (!strcmp(verb, "mask"))
        return gt_set_nccl_mask((int)number);
    if (!strcmp(verb, "dump") && gt_dump(name) != GT_OK)
        return GT_ERROR_SYSTEM;
    if (!strcmp(verb, "chdir"))
        return chdir(name) == 0 ? GT_OK : GT_ERROR_SYSTEM;
    if (!strcmp(verb, "note"))
        note_decode((struct note){.kind = (enum note_kind)number},
                    (struct reader){(const uint8_t *)name, strlen(name), false},
                    &(struct sink){.note = post});
    if (!strcmp(verb, "enter"))
        GT_BEGIN(lanes[(int)number], BARRIER);
    if (!strcmp(verb, "close"))
        GT_CLOSE(lanes[(int)number]);
    if (!strcmp(verb, "begin"))
        GT_OP_BEGIN(name);
    for (int i = 0; !strcmp(verb, "work") && i < 100; i++)
        GT_OP (op, name)
            gt_op_add_work(op, pow(1e6, -number));

    for (int i = 0; i < number; i++) {
        char numbered[512];
        snprintf(numbered, sizeof numbered, "%s%d", name, i);
        struct gt_span_options options = {.size = sizeof options,
                                          .name = strcmp(verb, "names") == 0 ? numbered : name};
        if (!strcmp(verb, "spans") || !strcmp(verb, "names"))
            gt_span_end(gt_span_begin(&options));
        if (!strcmp(verb, "fail"))
            gt_op_fail(GT_OP_BEGIN(name), "no data");
        if (!strcmp(verb, "tiles"))
            GT_SPAN(lanes[i % 4], TILE, GT_NOW());
    }
    return gt_flush();
}

int main(void)
{
    static const char *const sites[] = {"tile", "barrier"};
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CPU,
                                     .lanes = 4,
                                     .site_names = sites,
                                     .site_count = 2};
    gt_tap *tap;
    if (gt_init(NULL) != GT_OK || gt_tap_open(&options, &tap) != GT_OK)
        return 1;
    for (int i = 0; i < 4; i++)
        lanes[i] = gt_lane_open(gt_tap_device(tap), true);

    for (char line[512]; fgets(line, sizeof line, stdin);) {
        char *rest;
        const char *verb = strtok_r(line, " ", &rest);
        double number = strtod(rest, &rest);
        rest[strcspn(rest, "\n")] = '\0';
        dprintf(STDOUT_FILENO, "%d\n", perform(verb, number, rest + strspn(rest, " ")));
    }

    for (int i = 0; i < 4; i++)
        GT_CLOSE(lanes[i]);
    return (int)gt_shutdown();
}
