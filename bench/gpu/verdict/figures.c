/* Parsing the benchmarks' JSON, and looking figures up in it. */
#include "figures.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cJSON *documents;

static cJSON *parse_file(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;

    char *text = NULL;
    size_t capacity = 0;
    cJSON *document = getdelim(&text, &capacity, '\0', file) > 0 ? cJSON_Parse(text) : NULL;
    free(text);
    fclose(file);
    return document;
}

static const char *string_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
    return text ? text : "";
}

void figures_read(const char *path)
{
    cJSON *document = parse_file(path);
    const cJSON *smoke = cJSON_GetObjectItem(document, "smoke");
    if (!documents)
        documents = cJSON_CreateArray();
    if (cJSON_IsFalse(smoke) && cJSON_AddItemToArray(documents, document))
        return;

    fprintf(stderr, "verdict: %s is left out: %s\n", path,
            cJSON_IsTrue(smoke) ? "it is a smoke test's" : "it cannot be read as figures");
    cJSON_Delete(document);
}

double figures_median(const char *group, const char *name)
{
    const cJSON *document;
    cJSON_ArrayForEach (document, documents) {
        const cJSON *figures = cJSON_GetObjectItem(document, "figures");
        const cJSON *figure;
        cJSON_ArrayForEach (figure, figures)
            if (strcmp(string_of(figure, "group"), group) == 0 &&
                strcmp(string_of(figure, "name"), name) == 0)
                return cJSON_GetNumberValue(cJSON_GetObjectItem(figure, "median"));
    }
    return NAN;
}

const char *figures_device(void)
{
    const cJSON *first = cJSON_GetArrayItem(documents, 0);
    return first ? string_of(first, "device") : NULL;
}
