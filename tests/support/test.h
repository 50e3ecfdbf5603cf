/* cmocka, and a few more assertions. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                 \
    do {                                                \
        if ((call) != GT_OK)                            \
            fail_msg("%s: %s", #call, gt_last_error()); \
    } while (0)

#define assert_near(value, expected, tolerance)                                                \
    do {                                                                                       \
        double got_ = (double)(value);                                                         \
        if (!(fabs(got_ - (double)(expected)) <= (double)(tolerance)))                         \
            fail_msg("%s is %.17g, not within %g of %.17g", #value, got_, (double)(tolerance), \
                     (double)(expected));                                                      \
    } while (0)

#define assert_contains(text, part)                      \
    do {                                                 \
        if (!strstr(text, part))                         \
            fail_msg("\"%s\" lacks \"%s\"", text, part); \
    } while (0)

/* For texts too long for cmocka to print: it shows the first line that differs. */
static inline void assert_same_lines(const char *text, const char *expected)
{
    while (*text || *expected) {
        int length = (int)strcspn(text, "\n");
        if (strncmp(text, expected, (size_t)length + 1) != 0)
            fail_msg("%.*s\nis not\n%.*s", length, text, (int)strcspn(expected, "\n"), expected);

        length += text[length] == '\n';
        text += length;
        expected += length;
    }
}

/* Sets `text`, which must then be freed, to what `write` prints of `what`. */
#define PRINT_TO(text, write, what)                   \
    do {                                              \
        size_t size_;                                 \
        FILE *out_ = open_memstream(&(text), &size_); \
        assert_ok(write(what, out_));                 \
        fclose(out_);                                 \
    } while (0)

static inline void write_whole_file(const char *path, const void *bytes, size_t size)
{
    remove(path);
    FILE *file = fopen(path, "w");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    assert_true(file && fclose(file) == 0 && written);
}

/* Sanitizers slow the code down many times over, so the largest loads are cut for them. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define LOAD_DIVISOR 25
#else
#define LOAD_DIVISOR 1
#endif

#endif
