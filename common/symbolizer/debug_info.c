// Indexes compilation units by .debug_aranges, or by their own ranges where it leaves them out, as Clang does. A
// unit's lines and functions are read only when an address falls in it.
#include "common/symbolizer/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/compression/compression.h"
#include "common/containers/map.h"
#include "common/search.h"
#include "common/symbolizer/elf_file.h"
#include "common/symbolizer/range_index.h"

enum { MAX_NESTING = 200 };

// The values of a compressed section's ch_type. Older headers lack ELFCOMPRESS_ZSTD.
static const struct codec {
    bool (*unpack)(const void *packed, size_t packed_size, void *bytes, size_t size);
    uint64_t highest_ratio;
} codecs[] = {[ELFCOMPRESS_ZLIB] = {inflate_exactly, 1032}, [2] = {unzstd_exactly, 32768}};

struct unit {
    Dwarf_Die die;
    bool has_function_index;
    struct range_index function_index;
};

struct debug_info {
    Dwarf *dwarf, *shared_dwarf;
    Elf *shared_elf;
    VECTOR(struct unit) units;
    struct range_index unit_index;
    VECTOR(Dwarf_Die) functions;
    struct map full_paths; // from libdw's string to ours
    VECTOR(void *) inflated;
};

// libdw inflates every compressed section that it knows, and these large ones are of too little use here.
static void hide_unused_sections(Elf *elf)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_frame",    ".debug_pubnames"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        Elf_Scn *section = elf_file_section(elf, unused[i]);
        GElf_Shdr header;
        if (section && gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static void drop_pages(const void *bytes, size_t size)
{
    uint64_t page = sysconf(_SC_PAGESIZE);
    uint64_t first = align_up((uintptr_t)bytes, page), last = align_down((uintptr_t)bytes + size, page);
    if (first < last)
        madvise((void *)first, last - first, MADV_DONTNEED);
}

static const struct codec *codec_of(const GElf_Chdr *contents)
{
    return contents->ch_type < COUNT_OF(codecs) && codecs[contents->ch_type].unpack ? &codecs[contents->ch_type] : NULL;
}

bool debug_info_has_lines(Elf *elf)
{
    Elf_Scn *section = elf_file_section(elf, ".debug_line");
    GElf_Shdr header;
    GElf_Chdr contents;
    return section && gelf_getshdr(section, &header) &&
           (!(header.sh_flags & SHF_COMPRESSED) || (gelf_getchdr(section, &contents) && codec_of(&contents)));
}

// Most of the time that a distribution's debug file costs goes on inflating it, and libelf's way is the slow one.
// Before version 0.189 it cannot read Zstandard at all. Whatever is not done here is left to libelf.
static void inflate_section(struct debug_info *info, Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr contents;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &contents))
        return;
    const struct codec *codec = codec_of(&contents);
    if (!codec || contents.ch_size / codec->highest_ratio > header.sh_size)
        return;
    Elf_Data *raw = elf_rawdata(section, NULL);
    Elf_Data *converted = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!raw || !converted || raw->d_size < skipped)
        return;
    void *bytes = malloc(contents.ch_size);
    if (!bytes || !codec->unpack((char *)raw->d_buf + skipped, raw->d_size - skipped, bytes, contents.ch_size)) {
        free(bytes);
        return;
    }
    *VECTOR_PUSH(&info->inflated) = bytes;
    drop_pages(raw->d_buf, raw->d_size);
    *raw = *converted = (Elf_Data){
        .d_buf = bytes, .d_type = ELF_T_BYTE, .d_version = EV_CURRENT, .d_size = contents.ch_size, .d_align = 1};
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header.sh_size = contents.ch_size;
    gelf_update_shdr(section, &header);
}

static Dwarf *open_dwarf(struct debug_info *info, Elf *elf)
{
    hide_unused_sections(elf);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        inflate_section(info, elf, section);
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

static void attach_shared_file(struct debug_info *info, const char *path)
{
    const char *name = NULL;
    const void *id = NULL;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);
    if (id_size > 0)
        info->shared_elf = elf_file_open_shared_debug(path, name, id, id_size);
    if (info->shared_elf)
        info->shared_dwarf = open_dwarf(info, info->shared_elf);
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
}

static bool index_range(struct range_index *index, uint64_t start, uint64_t end, size_t item)
{
    bool is_code = start > 1 && start < end; // linkers move discarded code to 0 or 1
    if (is_code)
        range_index_add(index, start, end, item);
    return is_code;
}

static bool index_ranges(struct range_index *index, Dwarf_Die *die, size_t item)
{
    size_t count_before = index->ranges.count;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        index_range(index, start, end, item);
    return index->ranges.count > count_before;
}

// Asking each of libc's thousands of units for its ranges would cost as much as all the lookups of a small job.
static void index_units(struct debug_info *info)
{
    struct map by_offset = {0}; // 1 + the index of a unit
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr)
            continue;
        *VECTOR_PUSH(&info->units) = (struct unit){.die = die};
        // Type units come last, and may have offsets of their own.
        if (!map_get(&by_offset, dwarf_dieoffset(&die)))
            map_put(&by_offset, dwarf_dieoffset(&die), info->units.count);
    }
    bool *is_listed = xcalloc(info->units.count, sizeof *is_listed);
    Dwarf_Aranges *list = NULL;
    size_t count = 0;
    if (dwarf_getaranges(info->dwarf, &list, &count) != 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off offset = 0;
        dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &offset);
        size_t number = map_get(&by_offset, offset);
        if (number && index_range(&info->unit_index, start, start + size, number - 1))
            is_listed[number - 1] = true;
    }
    for (size_t i = 0; i < info->units.count; i++)
        if (!is_listed[i])
            index_ranges(&info->unit_index, &info->units.items[i].die, i);
    range_index_sort(&info->unit_index);
    free(is_listed);
    map_clear(&by_offset);
}

struct debug_info *debug_info_open(Elf *elf, const char *path)
{
    struct debug_info *info = xcalloc(1, sizeof *info);
    info->dwarf = open_dwarf(info, elf);
    if (!info->dwarf) {
        debug_info_close(info);
        return NULL;
    }
    attach_shared_file(info, path);
    index_units(info);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->units.count; i++)
        range_index_clear(&info->units.items[i].function_index);
    for (size_t i = 0; i < info->full_paths.capacity; i++)
        free((void *)info->full_paths.entries[i].value);
    map_clear(&info->full_paths);
    range_index_clear(&info->unit_index);
    free(info->units.items);
    free(info->functions.items);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_end(info->shared_elf);
    for (size_t i = 0; i < info->inflated.count; i++)
        free(info->inflated.items[i]);
    free(info->inflated.items);
    free(info);
}

bool debug_info_is_inflated(const struct debug_info *info)
{
    return info && info->inflated.count;
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
    return info->dwarf;
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
    const struct range *range = range_index_find(&info->unit_index, address);
    return range ? &info->units.items[range->item] : NULL;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *full_path(struct debug_info *info, struct unit *unit, const char *file)
{
    if (!file)
        return NULL;
    char *path = map_get_pointer(&info->full_paths, (uintptr_t)file);
    if (path)
        return path;
    const char *folder = string_attribute(&unit->die, DW_AT_comp_dir);
    path = file[0] != '/' && folder && folder[0] == '/' ? xasprintf("%s/%s", folder, file) : xstrdup(file);
    for (char *dot; (dot = strstr(path, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    map_put(&info->full_paths, (uintptr_t)file, (uintptr_t)path);
    return path;
}

// dwarf_decl_file() would take DWARF 5's file 0 for no file.
static const char *file_attribute(struct debug_info *info, struct unit *unit, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die owner;
    Dwarf_Half version = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) || (version < 5 && !number) ||
        dwarf_getsrcfiles(&owner, &files, NULL) != 0)
        return NULL;
    return full_path(info, unit, dwarf_filesrc(files, number, NULL, NULL));
}

static void read_row(struct debug_info *info, struct unit *unit, Dwarf_Line *row, const char **file, unsigned *line)
{
    int number = 0;
    dwarf_lineno(row, &number);
    *line = number;
    *file = full_path(info, unit, dwarf_linesrc(row, NULL, NULL));
}

bool debug_info_line(struct debug_info *info, uint64_t address, const char **file, unsigned *line)
{
    struct unit *unit = unit_at(info, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    if (!row)
        return false;
    read_row(info, unit, row, file, line);
    return *file != NULL;
}

bool debug_info_is_after_declaration(struct debug_info *info, uint64_t address, Dwarf_Die *entry)
{
    const char *file = NULL;
    unsigned line = 0;
    if (!debug_info_line(info, address, &file, &line) || line <= number_attribute(entry, DW_AT_decl_line))
        return false;
    const char *declaring_file = file_attribute(info, unit_at(info, address), entry, DW_AT_decl_file);
    return declaring_file && strcmp(file, declaring_file) == 0;
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void index_functions(struct debug_info *info, struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && index_ranges(&unit->function_index, &die, info->functions.count))
            *VECTOR_PUSH(&info->functions) = die;
        if (may_hold_functions(tag))
            index_functions(info, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static bool function_at(struct debug_info *info, struct unit *unit, uint64_t address, Dwarf_Die *function)
{
    if (!unit->has_function_index) {
        uint8_t type = 0;
        Dwarf_Die split;
        bool is_split = dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                        type == DW_UT_skeleton && split.addr;
        index_functions(info, unit, is_split ? &split : &unit->die, 0);
        range_index_sort(&unit->function_index);
        unit->has_function_index = true;
    }
    const struct range *range = range_index_find(&unit->function_index, address);
    if (range)
        *function = info->functions.items[range->item];
    return range != NULL;
}

bool debug_info_function_die(struct debug_info *info, uint64_t address, Dwarf_Die *function)
{
    struct unit *unit = unit_at(info, address);
    return unit && function_at(info, unit, address, function);
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

// The first statement at an address, provided that all the rows there name one file.
static Dwarf_Line *plain_entry_row(struct unit *unit, uint64_t entry)
{
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(&unit->die, &rows, &count) != 0)
        return NULL;
    size_t low = 0;
    LOWER_BOUND(low, count, row_address(rows, low) < entry);
    Dwarf_Line *first = NULL;
    for (; low < count && row_address(rows, low) == entry; low++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, low);
        bool is_end = false;
        bool is_statement = false;
        dwarf_lineendsequence(row, &is_end);
        dwarf_linebeginstatement(row, &is_statement);
        if (is_end || !is_statement)
            continue;
        if (first && dwarf_linesrc(first, NULL, NULL) != dwarf_linesrc(row, NULL, NULL))
            return NULL;
        first = first ? first : row;
    }
    return first;
}

bool debug_info_definition(struct debug_info *info, uint64_t entry, const char **file, unsigned *line)
{
    struct unit *unit = unit_at(info, entry);
    if (!unit)
        return false;
    // Walking a unit's entries is slow, so the line table answers when it can.
    Dwarf_Line *row = plain_entry_row(unit, entry);
    Dwarf_Die function;
    *file = NULL;
    if (row) {
        read_row(info, unit, row, file, line);
    } else if (function_at(info, unit, entry, &function)) {
        *file = file_attribute(info, unit, &function, DW_AT_decl_file);
        *line = number_attribute(&function, DW_AT_decl_line);
    }
    return *file || debug_info_line(info, entry, file, line);
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *linker_name(Dwarf_Die *die)
{
    const char *name = string_attribute(die, DW_AT_linkage_name);
    name = name ? name : string_attribute(die, DW_AT_MIPS_linkage_name);
    const char *plain = string_attribute(die, DW_AT_name);
    // In C a linkage name is only an assembler label, such as glibc's __GI_ aliases.
    char *demangled = name && plain ? demangle(name) : NULL;
    const char *chosen = demangled || !plain ? name : plain;
    free(demangled);
    return chosen;
}

size_t debug_info_frames(struct debug_info *info, uint64_t address, struct source_frame *frames, size_t capacity)
{
    frames[0] = (struct source_frame){0};
    debug_info_line(info, address, &frames[0].file, &frames[0].line);
    struct unit *unit = unit_at(info, address);
    Dwarf_Die chain[MAX_NESTING]; // the function, then what is inlined into it
    if (!unit || !function_at(info, unit, address, &chain[0]))
        return 1;
    size_t depth = 1;
    for (Dwarf_Die scope = chain[0]; depth < MAX_NESTING && enter_scope(&scope, address);)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            chain[depth++] = scope;

    // If there are too many, the innermost ones and the function itself are kept.
    size_t count = 0;
    while (--depth > 0) {
        if (count + 1 < capacity) {
            frames[count].symbol = linker_name(&chain[depth]);
            frames[count++].inlined = true;
        }
        frames[count] = (struct source_frame){.file = file_attribute(info, unit, &chain[depth], DW_AT_call_file),
                                              .line = number_attribute(&chain[depth], DW_AT_call_line)};
    }
    frames[count].symbol = linker_name(&chain[0]);
    return count + 1;
}
