/* Running the commands in this process, and checking what they print. */
#include "fuzz/commands.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "job/job.h"
#include "report/diff.h"
#include "report/doctor/doctor.h"

const char *file_fill(size_t number, const void *bytes, size_t size)
{
    static struct {
        int descriptor;
        char path[32];
    } files[MAX_FILES];

    if (!*files[number].path) {
        files[number].descriptor = memfd_create("input", MFD_CLOEXEC);
        snprintf(files[number].path, sizeof files[number].path, "/proc/self/fd/%d",
                 files[number].descriptor);
    }
    REQUIRE(ftruncate(files[number].descriptor, (off_t)size) == 0 &&
                pwrite(files[number].descriptor, bytes, size, 0) == (ssize_t)size,
            files[number].path);
    return files[number].path;
}

static ssize_t append(void *buffer, const char *bytes, size_t size)
{
    buffer_append(buffer, bytes, size);
    return (ssize_t)size;
}

static FILE *open_buffer(struct buffer *buffer)
{
    FILE *stream = fopencookie(buffer, "w", (cookie_io_functions_t){.write = append});
    REQUIRE(stream, "out of memory");
    return stream;
}

static void require_utf8(struct buffer *output)
{
    buffer_terminate(output);
    const char *text = buffer_text(output);
    for (size_t done = 0, length; done < output->size; done += length) {
        length = utf8_length(text + done, output->size - done);
        REQUIRE(length && (text[done] == '\n' || !utf8_is_control(text + done, length)),
                text + done - MIN(done, 200));
    }
}

static void require_json(struct buffer *output)
{
    require_utf8(output);
    const char *end;
    cJSON *root = cJSON_ParseWithOpts(buffer_text(output), &end, true);
    REQUIRE(root, end);
    cJSON_Delete(root);
}

/* What a command prints without and with --json. */
struct outputs {
    struct buffer text_bytes;
    struct buffer json_bytes;
    FILE *text;
    FILE *json;
};

static void outputs_open(struct outputs *outputs)
{
    *outputs = (struct outputs){0};
    outputs->text = open_buffer(&outputs->text_bytes);
    outputs->json = open_buffer(&outputs->json_bytes);
}

static void outputs_check(struct outputs *outputs)
{
    fclose(outputs->text);
    fclose(outputs->json);
    require_utf8(&outputs->text_bytes);
    require_json(&outputs->json_bytes);
    buffer_free(&outputs->text_bytes);
    buffer_free(&outputs->json_bytes);
}

#define REQUIRE_OK(call) REQUIRE((call) == GT_OK, gt_last_error())

void write_reports(const gt_snapshot *snapshot)
{
    struct outputs outputs;
    outputs_open(&outputs);
    REQUIRE_OK(report_write_text(snapshot, (struct report_options){.tables = ~0U}, outputs.text));
    REQUIRE_OK(gt_snapshot_write_json(snapshot, outputs.json));
    outputs_check(&outputs);

    struct diagnosis diagnosis;
    outputs_open(&outputs);
    REQUIRE_OK(diagnosis_make(&diagnosis, snapshot));
    REQUIRE_OK(doctor_write_text(&diagnosis, outputs.text));
    REQUIRE_OK(doctor_write_json(&diagnosis, outputs.json));
    outputs_check(&outputs);
    diagnosis_free(&diagnosis);
}

static struct job_request request_of(const char *const *paths, size_t count)
{
    return (struct job_request){.paths = paths,
                                .path_count = count,
                                .thresholds = DEFAULT_THRESHOLDS,
                                .expects_no_end = true};
}

static gt_status report(const char *const *paths, size_t count, struct window window)
{
    struct job_request request = request_of(paths, count);
    request.window = window;

    gt_snapshot *snapshot;
    gt_status status = job_analyse(&request, &snapshot);
    if (status == GT_OK)
        write_reports(snapshot);
    gt_snapshot_free(snapshot);
    return status;
}

gt_status export_to_buffer(gt_format format, const char *const *paths, size_t count,
                           struct buffer *out)
{
    struct job_request request = request_of(paths, count);
    FILE *stream = open_buffer(out);
    gt_status status = job_export(&request, format, stream, NULL);
    fclose(stream);
    return status;
}

static gt_status export(const char *const *paths, size_t count, gt_format format)
{
    struct buffer output = {0};
    gt_status status = export_to_buffer(format, paths, count, &output);
    if (status == GT_OK && format == GT_FORMAT_CHROME)
        require_json(&output);
    buffer_free(&output);
    return status;
}

/* Of the first file and the last. */
static gt_status diff(const char *const *paths, size_t count)
{
    struct diff_runs runs = {0};
    gt_status status = GT_OK;
    for (enum side side = BEFORE; side < SIDES && status == GT_OK; side++) {
        struct catalog catalog = {0};
        struct job_request request = request_of(side == BEFORE ? paths : paths + count - 1, 1);
        diff_runs_begin(&runs, side, &catalog);
        status = job_read(&request, &catalog, &runs.sink);
        diff_runs_end(&runs);
        catalog_free(&catalog);
    }

    if (status == GT_OK) {
        struct diff changes = {0};
        struct outputs outputs;
        outputs_open(&outputs);
        REQUIRE_OK(diff_judge(&runs, (struct diff_options){.threshold = 0.05}, &changes));
        REQUIRE_OK(diff_write_text(&changes, 0, outputs.text));
        REQUIRE_OK(diff_write_json(&changes, outputs.json));
        outputs_check(&outputs);
        diff_free(&changes);
    }
    diff_runs_free(&runs);
    return status;
}

static gt_status perform(enum command command, const char *const *paths, size_t count)
{
    switch (command) {
    case COMMAND_WINDOW:
        return report(paths, count, (struct window){.from_ns = 1000, .to_ns = 900000});
    case COMMAND_STEPS:
        return report(paths, count, (struct window){.first_step = 2, .last_step = 2});
    case COMMAND_CHROME:
        return export(paths, count, GT_FORMAT_CHROME);
    case COMMAND_PERFETTO:
        return export(paths, count, GT_FORMAT_PERFETTO);
    case COMMAND_PROMETHEUS:
        return export(paths, count, GT_FORMAT_PROMETHEUS);
    case COMMAND_HTML:
        return export(paths, count, GT_FORMAT_HTML);
    case COMMAND_DIFF:
        return diff(paths, count);
    default:
        return report(paths, count, (struct window){0});
    }
}

bool command_run(uint64_t command, const char *const *paths, size_t count)
{
    gt_status status = perform((enum command)(command % COMMANDS), paths, count);
    const char *error = gt_last_error();
    REQUIRE(status == GT_OK || strstr(error, "/proc/self/fd/") || strstr(error, "that window"),
            error);
    return status == GT_OK;
}
