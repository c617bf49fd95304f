// Files are mapped and their descriptors closed at once. Debug files are looked for where GDB looks, on this
// machine only.
#include "common/symbolizer/elf_file.h"
#include "common/clock.h"
#include "common/symbolizer/symbolizer.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum { BUILD_ID_MAX = 32 }; // records keep no more than this

static Elf *map_file(const char *path, struct stat *status)
{
    // A damaged record can name anything, and even opening a device may have effects.
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    Elf *elf = fstat(descriptor, status) == 0 ? elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL) : NULL;
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(descriptor);
    return elf;
}

static bool has_build_id(Elf *elf, const void *wanted, size_t wanted_size)
{
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    size_t compared = min_u64(wanted_size, BUILD_ID_MAX);
    return size > 0 && min_u64(size, BUILD_ID_MAX) == compared && memcmp(id, wanted, compared) == 0;
}

// The vDSO has no file, but this process has the same one if the kernel is the same.
static Elf *map_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    // libelf changes section headers in place, and the kernel's image is read-only. The copy is never freed.
    static char *copy;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    if (!copy)
        copy = memcpy(xmalloc(size), header, size);
    return elf_memory(copy, size);
}

static bool is_same_file(Elf *elf, const struct stat *status, const struct object_identity *identity)
{
    if (identity->build_id_size)
        return has_build_id(elf, identity->build_id, identity->build_id_size);
    if (!identity->file_size && !identity->modified_ns)
        return true;
    return identity->file_size == (uint64_t)status->st_size && identity->modified_ns == ns_of_timespec(status->st_mtim);
}

// A copy has a time of its own.
static Elf *map_copy(const struct object_identity *identity)
{
    struct stat status;
    Elf *elf = identity->copy_path ? map_file(identity->copy_path, &status) : NULL;
    if (elf && (identity->build_id_size ? has_build_id(elf, identity->build_id, identity->build_id_size)
                                        : identity->file_size == (uint64_t)status.st_size))
        return elf;
    elf_end(elf);
    return NULL;
}

Elf *elf_file_open(const struct object_identity *identity, enum object_state *state)
{
    elf_version(EV_CURRENT);
    Elf *copy = map_copy(identity);
    *state = OBJECT_FOUND;
    if (copy)
        return copy;
    struct stat status = {0};
    bool is_vdso = !strchr(identity->path, '/') && strstr(identity->path, "vdso");
    Elf *elf = is_vdso ? map_own_vdso() : map_file(identity->path, &status);
    *state = elf ? OBJECT_FOUND : OBJECT_MISSING;
    if (elf && !is_same_file(elf, &status, identity)) {
        *state = is_vdso ? OBJECT_MISSING : OBJECT_CHANGED;
        elf_end(elf);
        return NULL;
    }
    return elf;
}

struct wanted_file {
    const uint8_t *build_id;
    size_t build_id_size;
    GElf_Word checksum; // decides if there is no build id
    Elf *found;
    char *found_path;
};

static bool is_wanted(Elf *elf, const struct wanted_file *wanted)
{
    if (!elf_file_section(elf, ".debug_info") && !elf_file_section(elf, ".debug_str") &&
        !elf_file_section(elf, ".symtab"))
        return false;
    if (wanted->build_id_size)
        return has_build_id(elf, wanted->build_id, wanted->build_id_size);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->checksum;
}

// Takes `path`.
static void try_path(struct wanted_file *wanted, char *path)
{
    struct stat status;
    Elf *elf = wanted->found ? NULL : map_file(path, &status);
    if (elf && is_wanted(elf, wanted)) {
        wanted->found = elf;
        wanted->found_path = path;
        return;
    }
    elf_end(elf);
    free(path);
}

static const char *extra_root;

void symbolizers_add_debug_folder(const char *folder)
{
    extra_root = folder;
}

static void try_build_id(struct wanted_file *wanted, const char *root)
{
    if (wanted->build_id_size < 2 || wanted->build_id_size > BUILD_ID_MAX)
        return;
    char digits[2 * BUILD_ID_MAX + 1];
    for (size_t i = 0; i < wanted->build_id_size; i++)
        snprintf(digits + 2 * i, 3, "%02x", wanted->build_id[i]);
    try_path(wanted, xasprintf("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, digits, digits + 2));
    if (extra_root)
        try_path(wanted, xasprintf("%s/.build-id/%.2s/%s.debug", extra_root, digits, digits + 2));
}

static void try_beside(struct wanted_file *wanted, const char *path, const char *name)
{
    char *folder = realpath(path, NULL);
    if (!folder)
        return;
    *strrchr(folder, '/') = '\0';
    try_path(wanted, xasprintf("%s/%s", folder, name));
    try_path(wanted, xasprintf("%s/.debug/%s", folder, name));
    try_path(wanted, xasprintf(DEBUG_ROOT "%s/%s", folder, name));
    if (extra_root)
        try_path(wanted, xasprintf("%s%s/%s", extra_root, folder, name));
    free(folder);
}

Elf *elf_file_open_debug(Elf *elf, const char *path, const char *sysroot, char **found_path)
{
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    struct wanted_file wanted = {.build_id = id, .build_id_size = id_size > 0 ? id_size : 0};
    if (sysroot)
        try_build_id(&wanted, sysroot);
    try_build_id(&wanted, "");
    const char *link = wanted.found ? NULL : dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    if (link)
        try_beside(&wanted, path, link);
    *found_path = wanted.found_path;
    return wanted.found;
}

Elf *elf_file_open_shared_debug(const char *path, const char *name, const void *build_id, size_t build_id_size)
{
    struct wanted_file wanted = {.build_id = build_id, .build_id_size = build_id_size};
    try_build_id(&wanted, "");
    if (name[0] == '/')
        try_path(&wanted, xstrdup(name));
    else
        try_beside(&wanted, path, name);
    free(wanted.found_path);
    return wanted.found;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || !header.sh_size)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && (strcmp(found, name) == 0 || (strncmp(found, ".z", 2) == 0 && strcmp(found + 2, name + 1) == 0)))
            return section;
    }
    return NULL;
}
