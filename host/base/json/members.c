/* Gets the text or number members of a cJSON object, matching keys case-sensitively. */
#include "base/json/members.h"

#include <math.h>

const char *member_text_or_null(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

const char *member_text(const cJSON *object, const char *key)
{
    const char *text = member_text_or_null(object, key);
    return text ? text : "";
}

double member_number(const cJSON *object, const char *key)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNumber(member) ? member->valuedouble : NAN;
}
