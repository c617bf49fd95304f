// Maps an ELF object's segments into the guest.
#include "runtime/core/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/core/guest_mappings.h"
#include "runtime/core/layout.h"
#include "runtime/core/module_list.h"
#include "runtime/core/process.h"

enum { MOST_SEGMENTS = 128 };

struct elf_file {
    int descriptor;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
};

static int protection_of(const Elf64_Phdr *segment)
{
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static int map_segment(int descriptor, const Elf64_Phdr *segment, uint64_t bias)
{
    uint64_t page = process.page_size;
    uint64_t start = align_down(bias + segment->p_vaddr, page);
    uint64_t file_end = bias + segment->p_vaddr + segment->p_filesz;
    uint64_t zeros_start = segment->p_filesz ? align_up(file_end, page) : start;
    uint64_t end = align_up(bias + segment->p_vaddr + segment->p_memsz, page);
    int protection = protection_of(segment);
    long result = 0;
    if (segment->p_filesz)
        result = guest_mmap(start, file_end - start, protection, MAP_PRIVATE | MAP_FIXED, descriptor,
                            align_down(segment->p_offset, page));
    if (!is_error(result) && segment->p_memsz > segment->p_filesz && protection & PROT_WRITE && zeros_start > file_end)
        memset((void *)file_end, 0, zeros_start - file_end);
    if (!is_error(result) && end > zeros_start)
        result = guest_mmap(zeros_start, end - zeros_start, protection, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
    return is_error(result) ? (int)-result : 0;
}

static struct guest_range span_of(const struct elf_file *file, uint64_t *alignment)
{
    uint64_t low = UINT64_MAX, high = 0;
    *alignment = process.page_size;
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        low = min_u64(low, align_down(segment->p_vaddr, process.page_size));
        high = max_u64(high, align_up(segment->p_vaddr + segment->p_memsz, process.page_size));
        *alignment = max_u64(*alignment, __builtin_popcountll(segment->p_align) == 1 ? segment->p_align : 0);
    }
    return low < high ? (struct guest_range){low, high - low} : (struct guest_range){0};
}

// Holds the object's whole span first, so that nothing else lands between its segments.
static int reserve_span(const struct elf_file *file, uint64_t *bias)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    uint64_t alignment = 0;
    struct guest_range span = span_of(file, &alignment);
    if (!span.size)
        return ENOEXEC;
    space_lock();
    uint64_t start = span.start;
    if (file->header.e_type == ET_DYN)
        start = align_up(space_place(ZONE_CODE, span.size + alignment - process.page_size), alignment);
    long result = start ? guest_mmap(start, span.size, PROT_NONE, flags, -1, 0) : -ENOMEM;
    space_unlock();
    *bias = start - span.start;
    return is_error(result) ? (int)-result : 0;
}

// Any other segment would be mapped outside its object's span, or be cleared past the end of its file.
static bool is_sound(const Elf64_Phdr *segment, uint64_t file_size)
{
    const uint64_t address_limit = 1ULL << 57, mapped_size = align_up(file_size, process.page_size);
    bool is_in_file = segment->p_offset <= mapped_size && segment->p_filesz <= mapped_size - segment->p_offset &&
                      (segment->p_vaddr - segment->p_offset) % process.page_size == 0;
    return (is_in_file || !segment->p_filesz) && segment->p_filesz <= segment->p_memsz &&
           segment->p_vaddr < address_limit && segment->p_memsz < address_limit;
}

static int read_headers(struct elf_file *file)
{
    Elf64_Ehdr *header = &file->header;
    if (pread(file->descriptor, header, sizeof *header, 0) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MOST_SEGMENTS)
        return ENOEXEC;
    ssize_t size = (ssize_t)(header->e_phnum * sizeof *file->segments);
    struct stat status;
    if (pread(file->descriptor, file->segments, size, (off_t)header->e_phoff) != size ||
        fstat(file->descriptor, &status) != 0)
        return ENOEXEC;
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + header->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && !is_sound(segment, status.st_size))
            return ENOEXEC;
    return 0;
}

static int load_segment(const struct elf_file *file, const Elf64_Phdr *segment, struct loaded_object *object)
{
    if (segment->p_type == PT_GNU_STACK)
        object->wants_executable_stack = segment->p_flags & PF_X;
    if (segment->p_type == PT_INTERP && !object->interpreter) {
        size_t size = min_u64(segment->p_filesz, PATH_MAX);
        object->interpreter = xcalloc(size + 1, 1);
        return pread(file->descriptor, object->interpreter, size, (off_t)segment->p_offset) > 0 ? 0 : ENOEXEC;
    }
    if (segment->p_type != PT_LOAD)
        return 0;
    if (file->header.e_phoff - segment->p_offset < segment->p_filesz)
        object->program_headers = object->bias + segment->p_vaddr + (file->header.e_phoff - segment->p_offset);
    int error = map_segment(file->descriptor, segment, object->bias);
    if (!object->module && segment->p_flags & PF_X)
        object->module = module_at(object->bias + segment->p_vaddr);
    return error;
}

int load_object(const char *path, enum module_role role, bool is_executable, struct loaded_object *object)
{
    struct elf_file file = {.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    *object = (struct loaded_object){0};
    if (file.descriptor < 0)
        return errno;
    int error = read_headers(&file);
    if (!error)
        error = reserve_span(&file, &object->bias);
    modules_expect(role, is_executable);
    for (unsigned i = 0; !error && i < file.header.e_phnum; i++)
        error = load_segment(&file, &file.segments[i], object);
    modules_expect(ROLE_PROGRAM, false);
    close(file.descriptor);
    object->entry = object->bias + file.header.e_entry;
    object->program_header_count = file.header.e_phnum;
    return error;
}

struct guest_range object_fixed_span(const char *path)
{
    struct elf_file file = {.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    uint64_t alignment = 0;
    if (file.descriptor < 0)
        return (struct guest_range){0};
    bool is_fixed = !read_headers(&file) && file.header.e_type == ET_EXEC;
    close(file.descriptor);
    return is_fixed ? span_of(&file, &alignment) : (struct guest_range){0};
}
