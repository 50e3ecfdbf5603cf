/* Drops the parts of a long name that most names share. */
#include "base/io/short_name.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static size_t noise_at(const char *text)
{
    static const char *const noise[] = {
        "at::native::", "(anonymous namespace)::", "at::detail::", "at::", "c10::", "std::"};
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        if (!strncmp(text, noise[i], strlen(noise[i])))
            return strlen(noise[i]);
    return 0;
}

/* A Python frame is named as in "torch/nn/modules/linear.py(124): forward". */
static const char *skip_folders(const char *name)
{
    const char *file = strstr(name, ".py(");
    const char *slash = file ? memrchr(name, '/', (size_t)(file - name)) : NULL;
    return slash ? slash + 1 : name;
}

void name_strip(char *out, size_t out_size, const char *name)
{
    name = skip_folders(name);
    name += strncmp(name, "void ", strlen("void ")) ? 0 : strlen("void ");

    size_t size = 0;
    while (*name && size + 1 < out_size) {
        bool starts_word =
            !size || !(isalnum((unsigned char)out[size - 1]) || out[size - 1] == '_');
        size_t skipped = starts_word ? noise_at(name) : 0;
        if (!skipped)
            out[size++] = *name;
        name += MAX(skipped, 1);
    }
    out[size] = '\0';
}

/* Cuts off the list of a C++ function's parameters, if the name ends with one. */
static void drop_parameters(char *name)
{
    size_t size = strlen(name);
    if (!size || name[size - 1] != ')')
        return;

    for (int depth = 0; --size > 0;) {
        depth += (name[size] == ')') - (name[size] == '(');
        if (!depth) {
            name[size] = '\0';
            return;
        }
    }
}

struct short_name short_name(const char *name)
{
    enum { LONG_BYTES = 64, STRIPPED_BYTES = 2048 };
    struct short_name result;
    char stripped[STRIPPED_BYTES] = "";
    name = text_or_empty(name);
    if (strlen(name) > LONG_BYTES) {
        name_strip(stripped, sizeof stripped, name);
        drop_parameters(stripped);
        name = stripped;
    }

    size_t size = strlen(name);
    const char *ending = size < sizeof result.text ? "" : "...";
    if (*ending)
        for (size = sizeof result.text - sizeof "..."; size && (name[size] & 0xc0) == 0x80;)
            size--;
    memcpy(mempcpy(result.text, name, size), ending, strlen(ending) + 1);
    return result;
}
