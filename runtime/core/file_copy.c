// Moves every mapping of a module's file to a copy in memory, so that the file itself may be overwritten.
//
// The guest's segments are not the only ones: the module list and the symbolizers map the file too. So the kernel's own
// list decides. Truncating a file also takes away the pages that a private mapping has changed.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/core/layout.h"
#include "runtime/core/module.h"
#include "runtime/core/process.h"

struct mapping {
    uint64_t start, end, offset;
    char permissions[5], device[16], inode[24];
};

static bool next_mapping(const char **lines, struct mapping *mapping)
{
    char line[128];
    size_t length = strcspn(*lines, "\n");
    snprintf(line, sizeof line, "%.*s", (int)length, *lines);
    *lines += length + ((*lines)[length] == '\n');
    // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
    return sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %15s %23s", &mapping->start, &mapping->end,
                  mapping->permissions, &mapping->offset, mapping->device, mapping->inode) == 6;
}

static bool move_to_copy(const struct mapping *mapping, int copy, uint64_t file_size)
{
    const char *permissions = mapping->permissions;
    int protection = (permissions[0] == 'r' ? PROT_READ : 0) | (permissions[1] == 'w' ? PROT_WRITE : 0) |
                     (permissions[2] == 'x' ? PROT_EXEC : 0);
    uint64_t size = mapping->end - mapping->start, page = process.page_size;
    char *old = (char *)mapping->start;
    if (!(protection & PROT_READ) && mprotect(old, size, protection | PROT_READ) != 0)
        return false;
    char *new = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, copy, (off_t)mapping->offset);
    if (new == MAP_FAILED)
        return false;
    for (uint64_t at = 0; at < size && mapping->offset + at < file_size; at += page)
        if (memcmp(new + at, old + at, page) != 0)
            memcpy(new + at, old + at, page);
    if (mprotect(new, size, protection) == 0 && mremap(new, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, old) == old)
        return true;
    munmap(new, size);
    return false;
}

static bool move_mappings(const struct module *module, const char *lines, int copy)
{
    struct mapping own, other;
    const char *rest = lines;
    do {
        if (!next_mapping(&rest, &own))
            return false;
    } while (own.end <= (uint64_t)module_file(module));
    bool are_all_moved = true;
    while (next_mapping(&lines, &other))
        if (!strcmp(other.device, own.device) && !strcmp(other.inode, own.inode) && other.permissions[3] == 'p')
            are_all_moved &= move_to_copy(&other, copy, module->file_size);
    return are_all_moved;
}

static bool write_file(const struct module *module, int copy)
{
    ssize_t size = 0;
    for (uint64_t done = 0; done < module->file_size; done += size)
        if ((size = write(copy, module_file(module) + done, module->file_size - done)) <= 0)
            return false;
    return true;
}

bool module_move_to_copy(struct module *module)
{
    int copy = memfd_create(base_name(module->path), MFD_CLOEXEC);
    if (copy < 0)
        return false;
    space_lock();
    char *lines = write_file(module, copy) ? read_file("/proc/thread-self/maps", SIZE_MAX / 2, NULL) : NULL;
    module->is_file_copied = lines && move_mappings(module, lines, copy);
    space_unlock();
    free(lines);
    close(copy);
    return module->is_file_copied;
}
