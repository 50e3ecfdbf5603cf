/* Turns mangled C++ names into readable ones, with the C++ library's own demangler. */
#ifndef BASE_DEMANGLE_H
#define BASE_DEMANGLE_H

/* Loads libstdc++, if there is one. Until this is called, no name is demangled. */
void demangle_prepare(void);

/* Returns a name that the caller frees, or NULL if it is not mangled or there is no demangler. */
char *demangle(const char *name);

#endif
