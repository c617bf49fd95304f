// The list of the guest's modules, kept from its mappings.
#include "runtime/core/module_list.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/containers/map.h"
#include "common/mapped_file.h"
#include "runtime/core/code_writers.h"
#include "runtime/core/hook_table.h"
#include "runtime/core/loader.h"
#include "runtime/core/lock.h"
#include "runtime/core/tool.h"
#include "runtime/core/trace.h"

#define DELETED_MARK " (deleted)" // what the kernel adds to the path of such a file

// A code_ref has 16 bits for the id.
enum { MOST_MODULES = 0xfff0 };

static struct lock lock = LOCK_INITIALIZER(LOCK_MODULES);
static VECTOR(struct module *) all, loaded; // by id, and by address
static struct map unloaded;                 // by identity()

static __thread struct {
    enum module_role role;
    bool is_executable;
} expected;

void modules_expect(enum module_role role, bool is_executable)
{
    expected.role = role;
    expected.is_executable = is_executable;
}

static size_t first_ending_above(uint64_t address)
{
    size_t low = 0, high = loaded.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (loaded.items[middle]->end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct module *module_at(uint64_t address)
{
    lock_acquire(&lock);
    size_t index = first_ending_above(address);
    struct module *module = index < loaded.count && loaded.items[index]->start <= address ? loaded.items[index] : NULL;
    lock_release(&lock);
    return module;
}

struct module *module_by_id(uint32_t id)
{
    lock_acquire(&lock);
    struct module *module = id && id <= all.count ? all.items[id - 1] : NULL;
    lock_release(&lock);
    return module;
}

struct module *module_next_loaded(const struct module *previous)
{
    lock_acquire(&lock);
    size_t index = first_ending_above(previous ? previous->end : 0);
    struct module *module = index < loaded.count ? loaded.items[index] : NULL;
    lock_release(&lock);
    return module;
}

code_ref module_code_ref(uint64_t address)
{
    address = hook_real_address(address);
    const struct module *module = module_at(address);
    return module ? code_ref_make(module->id, address - module->bias) : code_ref_make(0, address);
}

static void drop_pages(const struct module *module)
{
    if (module->modified_ns)
        madvise((void *)module->tables->file, module->file_size, MADV_DONTNEED);
}

void modules_drop_pages(void)
{
    lock_acquire(&lock);
    for (size_t i = 0; i < loaded.count; i++)
        drop_pages(loaded.items[i]);
    lock_release(&lock);
}

static uint64_t identity(const struct module *module)
{
    const uint64_t facts[] = {hash_bytes(module->path, strlen(module->path)),
                              hash_bytes(module->build_id, module->build_id_size),
                              module->file_key,
                              module->file_size,
                              module->modified_ns,
                              module->bias};
    return hash_bytes(facts, sizeof facts);
}

// A program may load and unload a plug-in any number of times, and all that is known of it goes by its id. Returns the
// module that stands for `fresh`, which is freed if that is an earlier one; or NULL if there is no id left.
static struct module *give_id(struct module *fresh)
{
    struct module *earlier = map_get_pointer(&unloaded, identity(fresh));
    if (!earlier) {
        if (all.count == MOST_MODULES)
            return NULL;
        *VECTOR_PUSH(&all) = fresh;
        fresh->id = all.count;
        return fresh;
    }
    map_remove(&unloaded, identity(fresh));
    *earlier->tables = *fresh->tables;
    earlier->role = fresh->role;
    earlier->may_change = fresh->may_change;
    earlier->is_file_kept = earlier->is_file_copied = false;
    if (*fresh->soname)
        free((void *)fresh->soname);
    free(fresh);
    return earlier;
}

// Takes `fresh`, unless it returns NULL.
static struct module *add_module(struct module *fresh, uint64_t bias)
{
    fresh->bias = bias;
    fresh->start += bias;
    fresh->end += bias;
    lock_acquire(&lock);
    size_t index = first_ending_above(fresh->start);
    struct module *module = index == loaded.count || loaded.items[index]->start >= fresh->end ? give_id(fresh) : NULL;
    if (module) {
        module->is_loaded = true;
        (void)VECTOR_PUSH(&loaded);
        memmove(&loaded.items[index + 1], &loaded.items[index], (loaded.count - 1 - index) * sizeof(struct module *));
        loaded.items[index] = module;
    }
    lock_release(&lock);
    if (!module)
        return NULL;
    modules_expect(ROLE_PROGRAM, false);
    hooks_name_ifuncs(module);
    TOOLS_CALL(module_loaded, module);
    // The tools have searched its symbols, and most modules are never looked at again.
    drop_pages(module);
    return module;
}

static struct module *new_module(const char *path, const uint8_t *file, size_t size)
{
    struct module *module = xcalloc(1, sizeof *module + sizeof *module->tables + strlen(path) + 1);
    module->tables = (struct module_tables *)(module + 1);
    module->tables->file = file;
    module->file_size = size;
    module->path = memcpy(module->tables + 1, path, strlen(path) + 1);
    module->role = expected.role;
    module->is_executable = expected.is_executable;
    return module;
}

static bool is_of_file(const struct module *module, const struct record_module *file)
{
    return module->file_size == file->file_size && module->build_id_size == file->build_id_size &&
           !memcmp(module->build_id, file->build_id, sizeof file->build_id) && !strcmp(module->path, file->path);
}

struct module *module_import(const struct record_module *file, bool *is_new)
{
    struct module *module = NULL;
    lock_acquire(&lock);
    for (size_t i = all.count; !module && i-- > 0;)
        if (is_of_file(all.items[i], file))
            module = all.items[i];
    *is_new = !module && all.count < MOST_MODULES;
    if (*is_new) {
        *VECTOR_PUSH(&all) = module = new_module(file->path, NULL, file->file_size);
        module->id = all.count;
        module->soname = "";
        module->role = ROLE_PROGRAM;
        module->is_executable = false;
        module->modified_ns = file->modified_ns;
        module->build_id_size = file->build_id_size;
        memcpy(module->build_id, file->build_id, sizeof file->build_id);
    }
    lock_release(&lock);
    return module;
}

static const Elf64_Phdr *code_segment_at(const struct module *module, uint64_t offset)
{
    const struct module_tables *tables = module->tables;
    for (const Elf64_Phdr *segment = tables->segments; segment < tables->segments + tables->segment_count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            align_down(segment->p_offset, process.page_size) == offset)
            return segment;
    return NULL;
}

void modules_mapped(uint64_t address, int descriptor, uint64_t offset)
{
    struct stat status;
    char link[32], path[PATH_MAX] = "";
    if (module_at(address) || fstat(descriptor, &status) || !S_ISREG(status.st_mode))
        return;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0)
        snprintf(path, sizeof path, "[unnamed]");
    if (!status.st_nlink && has_suffix(path, DELETED_MARK))
        path[strlen(path) - strlen(DELETED_MARK)] = '\0';
    void *file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (file == MAP_FAILED)
        return;
    struct module *module = new_module(path, file, status.st_size);
    module->modified_ns = ns_of_timespec(status.st_mtim);
    module->inode = status.st_ino;
    module->tables->code_start = address;
    module->tables->mapping = mapped_file_watch(file, status.st_size);
    code_writers_add_module(module, &status);
    const Elf64_Phdr *segment = module_read_headers(module) ? code_segment_at(module, offset) : NULL;
    if (!segment || !add_module(module, address - align_down(segment->p_vaddr, process.page_size))) {
        mapped_file_forget(module->tables->mapping);
        munmap(file, status.st_size);
        free(module);
    }
}

struct module *module_add_image(const char *name, const uint8_t *image, size_t size, enum module_role role)
{
    modules_expect(role, false);
    struct module *module = new_module(name, image, size);
    struct module *added = module_read_headers(module) ? add_module(module, (uint64_t)image - module->start) : NULL;
    if (added)
        return added;
    modules_expect(ROLE_PROGRAM, false);
    free(module);
    return NULL;
}

static void unload(struct module *module)
{
    for (struct thread *thread = world_threads(); thread && probes.calls; thread = thread->next)
        trace_drain(thread);
    TOOLS_CALL(module_unloaded, module);
    hooks_remove(module->start, module->end);

    lock_acquire(&lock);
    size_t index = first_ending_above(module->start);
    memmove(&loaded.items[index], &loaded.items[index + 1], (--loaded.count - index) * sizeof(struct module *));
    module->is_loaded = false;
    lock_release(&lock);

    mapped_file_forget(module->tables->mapping);
    if (!module->is_file_kept)
        munmap((void *)module->tables->file, module->file_size);
    free(module->tables->functions.items);
    *module->tables = (struct module_tables){0};

    lock_acquire(&lock);
    map_put(&unloaded, identity(module), (uint64_t)module);
    lock_release(&lock);
}

void modules_unmapped(uint64_t start, uint64_t end)
{
    for (size_t index = first_ending_above(start); index < loaded.count && loaded.items[index]->start < end;) {
        struct module *module = loaded.items[index];
        if (module->tables->code_start >= start && module->tables->code_start < end)
            unload(module);
        else
            index++;
    }
}

struct module *module_map(const char *path, enum module_role role)
{
    struct loaded_object object;
    int error = load_object(path, role, false, &object);
    if (error) {
        errno = error;
        return NULL;
    }
    errno = ENOEXEC;
    return object.module;
}
