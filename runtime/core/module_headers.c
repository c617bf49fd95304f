// Reads a module's ELF headers. The file may be damaged, so nothing in it is trusted.
#include <string.h>

#include "arch_types.h"
#include "common/compare.h"
#include "common/mapped_file.h"
#include "runtime/core/module_list.h"
#include "runtime/core/port.h"
#include "runtime/core/process.h"

const uint8_t *module_file(const struct module *module)
{
    return module->tables->file;
}

bool module_is_intact(const struct module *module)
{
    return mapped_file_is_intact(module->tables->mapping);
}

const void *module_bytes(const struct module *module, uint64_t offset, uint64_t size)
{
    bool inside = module->tables->file && offset <= module->file_size && size <= module->file_size - offset;
    return inside ? module->tables->file + offset : NULL;
}

const void *module_bytes_at(const struct module *module, uint64_t address, uint64_t size)
{
    const struct module_tables *tables = module->tables;
    for (const Elf64_Phdr *segment = tables->segments; segment < tables->segments + tables->segment_count; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return MODULE_ARRAY(module, uint32_t, segment->p_offset + (address - segment->p_vaddr), size);
    return NULL;
}

// A string table, if it ends in NUL.
static const char *strings_of(const struct module *module, size_t section, size_t *size)
{
    if (section >= module->tables->section_count)
        return NULL;
    const Elf64_Shdr *header = &module->tables->sections[section];
    const char *strings = module_bytes(module, header->sh_offset, header->sh_size);
    if (!strings || !header->sh_size || strings[header->sh_size - 1])
        return NULL;
    *size = header->sh_size;
    return strings;
}

const Elf64_Shdr *module_section(const struct module *module, const char *name)
{
    const struct module_tables *tables = module->tables;
    if (!module_is_intact(module))
        return NULL;
    for (const Elf64_Shdr *section = tables->sections; section < tables->sections + tables->section_count; section++)
        if (section->sh_name < tables->section_names_size && !strcmp(tables->section_names + section->sh_name, name))
            return section;
    return NULL;
}

static struct symbol_table symbols_of(const struct module *module, const Elf64_Shdr *section)
{
    struct symbol_table table = {.symbols = MODULE_ARRAY(module, Elf64_Sym, section->sh_offset, section->sh_size)};
    table.names = strings_of(module, section->sh_link, &table.names_size);
    if (table.symbols && table.names)
        table.count = section->sh_size / sizeof(Elf64_Sym);
    return table;
}

static void read_soname(struct module *module, const Elf64_Shdr *section)
{
    size_t size = 0;
    const char *strings = strings_of(module, section->sh_link, &size);
    const Elf64_Dyn *entries = MODULE_ARRAY(module, Elf64_Dyn, section->sh_offset, section->sh_size);
    for (size_t i = 0; strings && entries && i < section->sh_size / sizeof *entries; i++)
        if (entries[i].d_tag == DT_SONAME && entries[i].d_un.d_val < size && strings[entries[i].d_un.d_val] &&
            !*module->soname)
            module->soname = xstrdup(strings + entries[i].d_un.d_val);
}

static void read_sections(struct module *module, const Elf64_Ehdr *header)
{
    static const char *const plt_names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    struct module_tables *tables = module->tables;
    tables->sections =
        MODULE_ARRAY(module, Elf64_Shdr, header->e_shoff, (uint64_t)header->e_shnum * sizeof(Elf64_Shdr));
    tables->section_count = tables->sections ? header->e_shnum : 0;
    tables->section_names = strings_of(module, header->e_shstrndx, &tables->section_names_size);
    for (const Elf64_Shdr *section = tables->sections; section < tables->sections + tables->section_count; section++) {
        if (section->sh_type == SHT_DYNSYM)
            tables->exported = symbols_of(module, section);
        else if (section->sh_type == SHT_SYMTAB)
            tables->full = symbols_of(module, section);
        else if (section->sh_type == SHT_DYNAMIC)
            read_soname(module, section);
        else if (section->sh_type == SHT_GNU_HASH)
            tables->gnu_hash = section;
        else if (section->sh_type == SHT_GNU_versym)
            tables->versions = section;
    }
    for (size_t i = 0; i < COUNT_OF(plt_names); i++) {
        const Elf64_Shdr *plt = module_section(module, plt_names[i]);
        if (plt)
            tables->plts[i] = (struct address_range){plt->sh_addr, plt->sh_addr + plt->sh_size};
    }
}

static void read_build_id(struct module *module, const Elf64_Phdr *segment)
{
    const uint8_t *notes = (const uint8_t *)MODULE_ARRAY(module, Elf64_Nhdr, segment->p_offset, segment->p_filesz);
    uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    for (uint64_t at = 0; notes && at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        uint64_t description = align_up(at + sizeof *note + note->n_namesz, alignment);
        at = align_up(description + note->n_descsz, alignment);
        if (at <= segment->p_filesz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            !memcmp(note + 1, "GNU", sizeof "GNU") && note->n_descsz <= sizeof module->build_id) {
            memcpy(module->build_id, notes + description, note->n_descsz);
            module->build_id_size = note->n_descsz;
        }
    }
}

bool module_read_headers(struct module *module)
{
    struct module_tables *tables = module->tables;
    const Elf64_Ehdr *header = module_bytes(module, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != ARCH_ELF_MACHINE)
        return false;
    tables->segments =
        MODULE_ARRAY(module, Elf64_Phdr, header->e_phoff, (uint64_t)header->e_phnum * sizeof(Elf64_Phdr));
    tables->segment_count = tables->segments ? header->e_phnum : 0;
    module->soname = "";
    module->start = UINT64_MAX;
    module->is_static = module->is_executable;
    for (const Elf64_Phdr *segment = tables->segments; segment < tables->segments + tables->segment_count; segment++) {
        if (segment->p_type == PT_LOAD) {
            module->start = min_u64(module->start, align_down(segment->p_vaddr, process.page_size));
            module->end = max_u64(module->end, align_up(segment->p_vaddr + segment->p_memsz, process.page_size));
        } else if (segment->p_type == PT_NOTE) {
            read_build_id(module, segment);
        } else if (segment->p_type == PT_GNU_EH_FRAME) {
            tables->unwind_index = segment;
        } else if (segment->p_type == PT_INTERP) {
            module->is_static = false;
        }
    }
    read_sections(module, header);
    // The dynamic loader can also be run as a program.
    if (has_prefix(module->soname, "ld-linux") || has_prefix(module->soname, "ld64.so"))
        module->role = ROLE_LOADER;
    return module->start < module->end;
}

bool module_in_plt_section(const struct module *module, uint64_t address)
{
    const struct module_tables *tables = module->tables;
    address -= module->bias;
    for (size_t i = 0; i < COUNT_OF(tables->plts); i++)
        if (address >= tables->plts[i].start && address < tables->plts[i].end)
            return true;
    return false;
}

bool module_in_plt(const struct module *module, uint64_t address)
{
    return module_in_plt_section(module, address) || arch_is_stub(module, address);
}
