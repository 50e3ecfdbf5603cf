/* Writes what limits the largest kernels for page/limits.js, in the text report's words. */
#include "report/html/writer.h"

#include "analysis/findings/findings.h"
#include "analysis/findings/limit_words.h"
#include "base/compare.h"
#include "report/sections.h"

enum { MAX_KERNELS = 64, MAX_ROWS = 256 };

static void write_what_ifs(struct json_writer *json, const gt_snapshot *snapshot,
                           const struct kernel_row *kernel)
{
    json_open(json, "what_if", '[');
    EACH_WHAT_IF (snapshot, kernel, row) {
        json_open(json, NULL, '{');
        json_string(json, "site", row->site);
        json_string(json, "with", phrase_of_change(row).text);
        json_int(json, "gain_ns", row->gain_ns);
        json_bool(json, "at_most", row->at_most);
        json_bool(json, "advised", row->advised);
        json_string(json, "next", phrase_of_limit(row->next_site, row->next_change).text);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_role_name(struct json_writer *json, const char *key, const struct role_row *role)
{
    if (role)
        json_string(json, key, html_role_name(role).text);
}

static void write_roles(struct json_writer *json, const gt_snapshot *snapshot,
                        const struct kernel_row *kernel)
{
    json_open(json, "roles", '[');
    EACH_ROLE (snapshot, kernel, role) {
        json_open(json, NULL, '{');
        write_role_name(json, "name", role);
        json_uint(json, "lanes", role->time.lanes);
        json_uint(json, "work_ns", role->time.work_ns);
        json_uint(json, "wait_ns", role->time.wait_ns);
        json_uint(json, "idle_ns", role->time.idle_ns);
        json_double(json, "busiest_lane", role->time.busiest_lane);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_waits(struct json_writer *json, const gt_snapshot *snapshot,
                        const struct kernel_row *kernel)
{
    json_open(json, "waits", '[');
    EACH_WAIT_ROW (snapshot, kernel, row) {
        json_open(json, NULL, '{');
        write_role_name(json, "role", row->role);
        json_uint(json, "lanes", row->role->time.lanes);
        json_string(json, "site", row->wait.site);
        json_uint(json, "cause", row->wait.cause);
        json_string(json, "for", phrase_of_cause(&row->wait).text);
        json_string(json, "for_site", row->wait.for_site);
        write_role_name(json, "for_role", row->for_role);
        json_uint(json, "wait_ns", row->wait.wait_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_path(struct json_writer *json, const struct kernel_row *kernel)
{
    json_open(json, "path", '[');
    size_t written = 0;
    vector_each (&kernel->stages, const struct stage_row, stage) {
        if (!kernel->limit.was_replayed || stage->path_ns + stage->flight_ns < 1 ||
            written++ >= MAX_ROWS)
            continue;

        json_open(json, NULL, '{');
        json_string(json, "site", stage->name);
        json_int(json, "own_ns", saturate(stage->path_ns));
        json_int(json, "flight_ns", saturate(stage->flight_ns));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_kernel(struct json_writer *json, const gt_snapshot *snapshot,
                         const struct kernel_row *whole, bool is_headline)
{
    struct kernel_row kernel = *whole;
    kernel.what_if_count = MIN(kernel.what_if_count, MAX_ROWS);
    kernel.role_count = MIN(kernel.role_count, MAX_ROWS);
    kernel.wait_count = MIN(kernel.wait_count, MAX_ROWS);

    json_open(json, NULL, '{');
    json_string(json, "kernel", kernel.time.kernel);
    json_int(json, "rank", kernel.time.rank);
    json_uint(json, "track", kernel.first_lane->track);
    json_bool(json, "headline", is_headline);
    json_bool(json, "cut",
              MAX(whole->what_if_count, MAX(whole->role_count, whole->wait_count)) > MAX_ROWS);
    json_int(json, "wall_ns", MAX(kernel.time.wall_ns, 1));
    report_limit_json_of_kernel(&kernel, json);
    write_what_ifs(json, snapshot, &kernel);
    write_roles(json, snapshot, &kernel);
    write_waits(json, snapshot, &kernel);
    write_path(json, &kernel);
    json_close(json, '}');
}

static int longest_first(const void *left, const void *right)
{
    const struct kernel_row *a = *(const struct kernel_row *const *)left;
    const struct kernel_row *b = *(const struct kernel_row *const *)right;
    return FIRST_OF(COMPARE(b->time.wall_ns, a->time.wall_ns), COMPARE(a, b));
}

struct phrase html_role_name(const struct role_row *role)
{
    return phrase_of(role->time.inferred ? "runs %.60s" : "%.60s", role->time.role);
}

gt_status html_limits_write(struct json_writer *json, const gt_snapshot *snapshot)
{
    const struct kernel_row *headline = report_headline_kernel(snapshot);
    struct vector others = {0};
    bool ok = true;
    vector_each (&snapshot->kernels, const struct kernel_row, kernel)
        if (kernel != headline && kernel->limit.kind)
            ok &= vector_append_sized(&others, (const void *)&kernel, sizeof(void *)) != NULL;
    vector_sort(&others, void *, longest_first);

    size_t whole = others.count;
    others.count = MIN(whole, MAX_KERNELS - (headline ? 1U : 0U));
    json_uint(json, "limits_left_out", whole - others.count);
    json_open(json, "limits", '[');
    if (headline)
        write_kernel(json, snapshot, headline, true);
    vector_each (&others, const struct kernel_row *, kernel)
        write_kernel(json, snapshot, *kernel, false);
    json_close(json, ']');

    vector_free(&others);
    return ok ? GT_OK : FAIL_NO_MEMORY();
}
