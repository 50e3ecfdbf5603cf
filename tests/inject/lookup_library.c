/* A library, built twice, that uses the handles of dlsym whose meaning depends on the caller. */
#include <dlfcn.h>
#include <stddef.h>

int count_copies(void);
int can_find(const char *name);

/* Returns how many copies of this library there are, from this one on. */
int count_copies(void)
{
    static int depth;
    int (*next)(void);
    *(void **)&next = dlsym(RTLD_NEXT, "count_copies");
    return next && depth++ == 0 ? next() + 1 : 1 + 100 * (next != NULL);
}

/* Returns -1 if dlerror disagrees with the result. */
int can_find(const char *name)
{
    int is_found = dlsym(RTLD_DEFAULT, name) != NULL;
    return is_found == !dlerror() ? is_found : -1;
}
