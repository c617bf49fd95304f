// Looks for a sanitizer's symbol in a program's symbol tables, or for its marks in a stripped one.
#include "launcher/site/sanitized.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "common/sanitizers.h"
#include "common/symbolizer/elf_file.h"
#include "launcher/support/words.h"

// Returns the earliest of `sanitizers` that the table names, if that comes before `found`.
static size_t search_table(Elf *elf, Elf_Scn *section, size_t names, size_t found)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        // A weak reference only asks whether the sanitizer is there.
        bool is_question = symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_WEAK;
        const char *name = is_question ? NULL : elf_strptr(elf, names, symbol.st_name);
        for (size_t each = 0; name && has_prefix(name, "__") && each < found; each++)
            if (equal(name, sanitizers[each].symbol))
                found = each;
    }
    return found;
}

// A stripped program with the sanitizer's library linked in has no such symbol. But it starts that library from
// .preinit_array, which hardly any other program has, and holds the name of its variable.
static size_t search_stripped(Elf *elf)
{
    Elf_Scn *strings = elf_file_section(elf, ".rodata");
    bool is_candidate = strings && elf_file_section(elf, ".preinit_array") && !elf_file_section(elf, ".symtab");
    const Elf_Data *data = is_candidate ? elf_getdata(strings, NULL) : NULL;
    for (size_t each = 0; data && data->d_buf && each < COUNT_OF(sanitizers); each++)
        if (memmem(data->d_buf, data->d_size, sanitizers[each].variable, strlen(sanitizers[each].variable) + 1))
            return each;
    return COUNT_OF(sanitizers);
}

const char *sanitized_problem(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    size_t found = elf ? search_stripped(elf) : COUNT_OF(sanitizers);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
            found = search_table(elf, section, header.sh_link, found);
    }
    elf_end(elf);
    close(file);
    return found < COUNT_OF(sanitizers) ? text_of(SANITIZER_REFUSAL, path, sanitizers[found].name) : NULL;
}
