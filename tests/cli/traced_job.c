/* A traced program for the command-line tests. Its argument says what it does. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define AWKWARD_NAME "</b>\"\\\n\033[31m\xff\xc2\x9b caf\xc3\xa9"

enum { TICK, STUCK, AWKWARD, DEPTH };

static void write_everything(gt_lane *lane)
{
    struct gt_launch described = {
        .size = sizeof described, .kernel = "mega", .grid = {4, 1, 1}, .block = {128}};
    gt_span launch = gt_launch_begin(&described);
    gt_launch_advance(launch, GT_LAUNCH_SUBMITTED);
    gt_launch_advance(launch, GT_LAUNCH_RUNNING);

    GT_TAG(*lane, gt_span_id(launch), 3);
    for (gt_u32 i = 0; i < 1000; i++)
        GT_SPAN_VALUE(*lane, TICK, GT_NOW(), i % 4);
    GT_SPAN(*lane, AWKWARD, GT_NOW());
    GT_COUNTER(*lane, DEPTH, -5);
    gt_span_end(launch);

    gt_span span = GT_HOST_BEGIN_IN("typed", "io", GT_LEVEL_INFO);
    gt_span_set_int(span, "int", INT64_MIN);
    gt_span_set_uint(span, "uint", UINT64_MAX);
    gt_span_set_double(span, "double", 0.1);
    gt_span_set_double(span, "infinite", INFINITY);
    gt_span_set_bool(span, "bool", true);
    gt_span_set_string(span, AWKWARD_NAME, AWKWARD_NAME);
    gt_span_event(span, GT_LEVEL_WARNING, "retrying");
    gt_span_fail(span, "disk full");
    gt_span_end(span);

    gt_message_send("note", 1, 16, 2);
    gt_message_receive("note", 1, 16, 2);
}

/* Prints the time after each span, on the trace's clock. */
static void tick_for_ever(gt_lane *lane)
{
    GT_HOST_BEGIN("serving");
    GT_BEGIN(*lane, STUCK);
    for (int left = 60000; left > 0; left--) {
        gt_time start = GT_NOW();
        usleep(1000);
        GT_SPAN(*lane, TICK, start);
        dprintf(STDOUT_FILENO, "%llu\n", GT_NOW());
    }
}

int main(int argc, char **argv)
{
    static const char *const sites[] = {"tick", "stuck", AWKWARD_NAME, "depth"};
    struct gt_tap_options options = {
        .size = sizeof options, .backend = GT_BACKEND_CPU, .site_names = sites, .site_count = 4};
    gt_tap *tap;
    if (argc != 2 || gt_init(NULL) != GT_OK || gt_tap_open(&options, &tap) != GT_OK)
        return 1;

    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    if (!strcmp(argv[1], "for-ever"))
        tick_for_ever(&lane);
    write_everything(&lane);
    GT_CLOSE(lane);

    if (!strcmp(argv[1], "twice") && gt_shutdown() == GT_OK && gt_init(NULL) == GT_OK)
        gt_span_end(GT_HOST_BEGIN("again"));
    return !strcmp(argv[1], "no-shutdown") ? 0 : (int)gt_shutdown();
}
