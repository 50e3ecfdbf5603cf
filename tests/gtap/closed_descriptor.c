/* The job closes the trace's descriptor just as it is being opened again, or written to. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gtap/output.h"
#include "support/test.h"

#define PATH "closed descriptor.gtap"

static struct gtap_output output;
static int writes_to_spoil;
static int seeks_to_spoil;
static int jobs_descriptor = -1;

/* These two take the place of the C library's, to act as the job at the worst moment. */
ssize_t write(int fd, const void *buf, size_t n)
{
    if (writes_to_spoil > 0) {
        writes_to_spoil--;
        close(fd);
    }
    return syscall(SYS_write, fd, buf, n);
}

off_t lseek(int fd, off_t offset, int whence)
{
    if (seeks_to_spoil > 0) {
        seeks_to_spoil--;
        jobs_descriptor = dup2(STDERR_FILENO, fd);
    }
    return syscall(SYS_lseek, fd, offset, whence);
}

static void write_twice(int spoiled_writes, int spoiled_seeks)
{
    gtap_output_init(&output, open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600), PATH);
    gtap_output_write(&output, (const uint8_t *)"ab", 2);
    writes_to_spoil = spoiled_writes;
    seeks_to_spoil = spoiled_seeks;
    gtap_output_write(&output, (const uint8_t *)"cde", 3);
    gtap_output_close(&output);

    struct stat about;
    assert_int_equal(writes_to_spoil + seeks_to_spoil, 0);
    assert_int_equal(output.error, 0);
    assert_int_equal(stat(PATH, &about), 0);
    assert_int_equal(about.st_size, 5);
    remove(PATH);
}

static void a_close_just_before_the_write_loses_nothing(void **state)
{
    (void)state;
    write_twice(2, 0);
}

static void a_number_that_the_job_takes_meanwhile_stays_the_jobs(void **state)
{
    (void)state;
    write_twice(1, 1);
    assert_int_equal(close(jobs_descriptor), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_close_just_before_the_write_loses_nothing),
        cmocka_unit_test(a_number_that_the_job_takes_meanwhile_stays_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
