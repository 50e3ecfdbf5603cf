/* A formatted piece of a sentence. It is returned by value, so that `phrase_of(...).text` can be an
 * argument of printf. A longer text is cut. */
#ifndef BASE_PHRASE_H
#define BASE_PHRASE_H

#include <stdarg.h>
#include <stdio.h>

#include "base/macros.h"

struct phrase {
    char text[512];
};

/* In a function with variable arguments after `format`: prints them into the array `text`. */
#define FORMAT_INTO(text, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                \
    } while (0)

PRINTF_LIKE(1)
static inline struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    FORMAT_INTO(phrase.text, format);
    return phrase;
}

/* Gives an empty phrase, without evaluating the other arguments, if the condition is false. */
#define phrase_if(condition, ...) ((condition) ? phrase_of(__VA_ARGS__) : (struct phrase){""})

#endif
