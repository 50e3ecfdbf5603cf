/* libnccl has the CUDA runtime linked in, where no library can replace it. So when the stand-in
 * runtime is loaded, each function that it has is made to jump there, in this process's memory. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <nccl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "real_nccl/kernel.h"
#include "real_nccl/layout.h"
#include "stand_in/stand_in.h"

static Dl_info library_with(uintptr_t function)
{
    Dl_info library;
    REQUIRE(dladdr((void *)function, &library));
    return library;
}

static void write_jump(char *from, size_t room, const void *to)
{
    /* jmp *0(%rip), and then the address */
    unsigned char jump[6 + sizeof to] = {0xff, 0x25};
    memcpy(jump + 6, &to, sizeof to);
    REQUIRE(room >= sizeof jump);

    size_t into_page = (uintptr_t)from % (size_t)getpagesize();
    REQUIRE(mprotect(from - into_page, into_page + sizeof jump, PROT_READ | PROT_WRITE) == 0);
    memcpy(from, jump, sizeof jump);
    REQUIRE(mprotect(from - into_page, into_page + sizeof jump, PROT_READ | PROT_EXEC) == 0);
}

/* The functions are local ones, so only the file's full symbol table has them. */
static void redirect(const char *file, char *loaded_at, void *stand_ins)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    const Elf64_Shdr *table = sections;
    for (; table->sh_type != SHT_SYMTAB; table++)
        REQUIRE(table + 1 < sections + header->e_shnum);

    const Elf64_Sym *symbols = (const Elf64_Sym *)(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const char *name = file + sections[table->sh_link].sh_offset + symbols[i].st_name;
        void *replacement = strncmp(name, "cuda", 4) == 0 ? dlsym(stand_ins, name) : NULL;
        if (replacement)
            write_jump(loaded_at + symbols[i].st_value, symbols[i].st_size, replacement);
        if (strcmp(name, "_ZL12ncclProfiler") == 0 && symbols[i].st_size == sizeof(void *))
            kernels_watch((void *)(loaded_at + symbols[i].st_value));
    }
}

__attribute__((constructor)) static void redirect_nccl(void)
{
    int version = 0;
    REQUIRE(ncclGetVersion(&version) == ncclSuccess && version == LAYOUT_VERSION);

    Dl_info nccl = library_with((uintptr_t)ncclGetVersion);
    void *self = dlopen(library_with((uintptr_t)redirect).dli_fname, RTLD_NOW | RTLD_NOLOAD);
    int descriptor = open(nccl.dli_fname, O_RDONLY);
    REQUIRE(self && descriptor >= 0);

    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    REQUIRE(file != MAP_FAILED);
    redirect(file, nccl.dli_fbase, self);
    munmap(file, size);
    close(descriptor);
}
