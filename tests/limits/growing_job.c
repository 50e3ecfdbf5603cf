/* A job that keeps asking for more of something: its arguments say what, and how often. It prints
 * its peak memory in KiB, and the largest size at which it saw its trace. */
#include <gputap/device.h>
#include <gputap/gputap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { STRINGS = 15, STRING_BYTES = 1000, SPANS_PER_TAP = 100, LANES = 256, SITES = 64 };

static long long largest_bytes;

static void look_at_trace(void)
{
    struct stat about;
    const char *path = getenv("GPUTAP_TRACE");
    if (path && stat(path, &about) == 0 && about.st_size > largest_bytes)
        largest_bytes = about.st_size;
}

/* getrusage would include the parent's memory from before the exec. */
static long peak_kib(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status || !fread(text, 1, sizeof text - 1, status))
        exit(EXIT_FAILURE);
    fclose(status);

    const char *line = strstr(text, "VmHWM:");
    if (!line)
        exit(EXIT_FAILURE);
    return strtol(line + strlen("VmHWM:"), NULL, 10);
}

static void add_category(int number)
{
    char category[32];
    snprintf(category, sizeof category, "%d", number);
    gt_span_end(gt_span_begin_at("serve", category, GT_LEVEL_INFO, 0));
}

static void add_strings(bool are_random)
{
    static char text[STRING_BYTES + 1];
    gt_span span = GT_HOST_BEGIN("serve");
    for (int key = 0; key < STRINGS; key++) {
        for (int i = 0; i < STRING_BYTES && (are_random || !text[i]); i++)
            text[i] = (char)(are_random ? 'A' + random() % 50 : 'x');
        gt_span_set_string(span, (char[]){(char)('a' + key), '\0'}, text);
    }
    gt_span_end(span);
}

static gt_tap *open_tap(const char *site, uint32_t lanes)
{
    gt_tap *tap;
    struct gt_tap_options options = {.size = sizeof options,
                                     .backend = GT_BACKEND_CPU,
                                     .lanes = lanes,
                                     .site_names = &site,
                                     .site_count = 1};
    if (gt_tap_open(&options, &tap) != GT_OK)
        exit(EXIT_FAILURE);
    return tap;
}

/* It is closed and not freed, as in the README. */
static void add_tap(const char *site)
{
    gt_tap *tap = open_tap(site, 64);
    gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
    for (int i = 0; i < SPANS_PER_TAP; i++)
        GT_SPAN(lane, 0, GT_NOW());
    GT_CLOSE(lane);
    gt_tap_close(tap);
}

/* One span of each site on each lane. */
static void add_to_every_lane(void)
{
    static gt_tap *tap;
    tap = tap ? tap : open_tap("serve", LANES);
    for (int number = 0; number < LANES; number++) {
        gt_lane lane = gt_lane_open(gt_tap_device(tap), true);
        for (gt_u32 site = 0; site < SITES; site++)
            GT_SPAN(lane, site, GT_NOW() - (gt_u64)(random() % 4096));
        GT_CLOSE(lane);
    }
    gt_flush();
}

static void add(const char *what, int number)
{
    char site[32];
    snprintf(site, sizeof site, "kernel %d", number);

    if (!strcmp(what, "categories"))
        add_category(number);
    else if (!strcmp(what, "repeated-strings") || !strcmp(what, "random-strings"))
        add_strings(!strcmp(what, "random-strings"));
    else if (!strcmp(what, "taps") || !strcmp(what, "new-taps"))
        add_tap(!strcmp(what, "taps") ? "serve" : site);
    else
        add_to_every_lane();
}

int main(int argc, char **argv)
{
    if (argc != 3 || gt_init(NULL) != GT_OK)
        return EXIT_FAILURE;

    for (int number = 0; number < strtol(argv[2], NULL, 10); number++) {
        add(argv[1], number);
        if (number % 16 == 0)
            look_at_trace();
    }
    gt_span_end(GT_HOST_BEGIN("last"));
    gt_shutdown();
    look_at_trace();
    printf("%ld %lld\n", peak_kib(), largest_bytes);
    return EXIT_SUCCESS;
}
