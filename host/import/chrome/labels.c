/* Reads the ways in which merging tools name ranks, and sorts entries by their categories. */
#include "import/chrome/labels.h"

#include <ctype.h>
#include <stdlib.h>

#include "event/calls.h"
#include "import/imports.h"
#include "import/kineto/kineto.h"

enum { TEXT_BYTES = 128 };

enum entry_kind chrome_kind_of(const struct entry *entry)
{
    char category[32];
    json_text_copy(category, sizeof category, entry->fields[FIELD_CATEGORY]);
    if (kineto_is_operator(category))
        return OF_OPERATOR;

    /* PyTorch gives these ids to a Python thread whose own it does not know. */
    if (!strcmp(category, "python_function") && json_text_is(entry->fields[FIELD_PID], "0") &&
        json_text_is(entry->fields[FIELD_TID], "0"))
        return OF_OTHER;
    if (!strcmp(category, "python_function") || !strcmp(category, "user_annotation"))
        return OF_ANNOTATION;
    if (is_api_call_category(category))
        return OF_CALL;
    return kineto_is_gpu_work(category) ? OF_GPU : OF_OTHER;
}

struct rank_label chrome_label_numbered(int64_t number)
{
    return (struct rank_label){number >= 0 ? (uint64_t)number + 1 : 0, number};
}

struct rank_label chrome_label_in(struct json_text name)
{
    char text[TEXT_BYTES];
    json_text_copy(text, sizeof text, name);
    size_t letters = strspn(text + (*text == '['), "TDPE-");
    const char *end = strchr(text, ']');
    if (*text == '[' && end && letters >= 2 && isdigit((unsigned char)text[1 + letters]))
        return (struct rank_label){hash_bytes(text, (size_t)(end - text)) | UINT64_C(1) << 63,
                                   MIN(strtoll(text + 1 + letters, NULL, 10), INT32_MAX)};
    return chrome_label_numbered(imports_rank_in_text(text));
}

struct rank_label chrome_label_in_arguments(const struct entry *entry)
{
    int64_t number = json_integer_or(entry_argument(entry, "rank"), -1);
    return chrome_label_numbered(number <= INT32_MAX ? number : -1);
}

struct rank_label chrome_label_of(const struct entry *entry)
{
    struct rank_label label = chrome_label_in(entry->fields[FIELD_PID]);
    return label.key || !entry_argument(entry, "pid_raw").size ? label
                                                               : chrome_label_in_arguments(entry);
}

struct rank_label chrome_label_in_metadata(const struct entry *entry)
{
    return json_text_is(entry->fields[FIELD_NAME], "process_name")
               ? chrome_label_in(entry_argument(entry, "name"))
               : chrome_label_numbered(-1);
}

bool chrome_is_launch(const struct entry *call)
{
    char name[TEXT_BYTES];
    json_text_copy(name, sizeof name, call->fields[FIELD_NAME]);
    return strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset");
}
