/* A job with one rank that stops in the way that it is told, and stays until it is killed. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LOAD, MMA, LANES = 3 };

static void stop_lanes(bool one_is_in_a_span)
{
    gt_tap *tap = NULL;
    gt_tap_open(&(struct gt_tap_options){.size = sizeof(struct gt_tap_options),
                                         .backend = GT_BACKEND_CPU,
                                         .site_names = (const char *const[]){"load", "mma"},
                                         .site_count = 2},
                &tap);
    for (int i = 0; i < LANES; i++) {
        gt_lane lane = gt_lane_open_as(gt_tap_device(tap), true, "decode");
        GT_SPAN(lane, MMA, GT_NOW());
        usleep(1);
        GT_SPAN(lane, LOAD, GT_NOW());
        if (i == 0 && one_is_in_a_span)
            GT_BEGIN(lane, MMA);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || gt_init(NULL) != GT_OK)
        return 1;

    GT_HOST_BEGIN("serving");
    if (strstr(argv[1], "lanes"))
        stop_lanes(strcmp(argv[1], "mixed lanes") == 0);
    else
        GT_OP_BEGIN("epoch");
    if (strcmp(argv[1], "stalls") == 0)
        GT_OP_BEGIN("step");
    if (strcmp(argv[1], "long step") == 0)
        gt_op_begin(&(struct gt_op_options){
            .size = sizeof(struct gt_op_options), .name = "step", .expected_ns = 1000000000000});

    gt_flush();
    puts("ready");
    fflush(stdout);
    for (int left = 100000; left > 0; left--, usleep(1000))
        if (strcmp(argv[1], "steps") == 0)
            gt_op_complete(GT_OP_BEGIN("step"));
    return 0;
}
