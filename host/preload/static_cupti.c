/* Notices a CUPTI that is linked statically, whose calls cannot be wrapped.
 *
 * At its first call, CUPTI opens the driver and looks up cuDeviceGet, before it uses the driver in
 * any other way. The name that it passes lies among its own strings, which stripping leaves. */
#include <link.h>
#include <string.h>

#include "preload/binding.h"

/* This string is undocumented. CUPTI 12.0, 12.8 and 13.4 have it within 41 kB of the name, but a
 * linker may merge the name with an equal one further away. The names of CUPTI's errors would not
 * do as a mark, because some of its clients have them too. */
static const char MARK[] = "NSYS_CONTROL_CUPTI_FEATURES";
enum { REACH_BYTES = 4 << 20 };

static bool has_mark_near(uintptr_t name, uintptr_t start, uintptr_t end)
{
    start = name - MIN(name - start, REACH_BYTES);
    return memmem((const void *)start, MIN(end, name + REACH_BYTES) - start, MARK, sizeof MARK - 1);
}

/* Returns 1 for a static CUPTI, -1 for any other object that holds the name, and else 0. */
static int visit(struct dl_phdr_info *object, size_t size, void *name)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || (uintptr_t)name - start >= segment->p_filesz)
            continue;

        bool is_shared = strstr(basename(object->dlpi_name), "libcupti");
        return !is_shared && has_mark_near((uintptr_t)name, start, start + segment->p_filesz) ? 1
                                                                                              : -1;
    }
    return 0;
}

void notice_static_cupti(const char *name)
{
    if (dl_iterate_phdr(visit, (void *)name) == 1)
        make_way_for_cupti();
}
