/* Gets members of an object that cJSON parsed, without trusting their presence or their types. */
#ifndef BASE_JSON_MEMBERS_H
#define BASE_JSON_MEMBERS_H

#include <cjson/cJSON.h>

/* These return NULL, "" and NaN respectively if the member is absent, or of another type. */
const char *member_text_or_null(const cJSON *object, const char *key);
const char *member_text(const cJSON *object, const char *key);
double member_number(const cJSON *object, const char *key);

#endif
