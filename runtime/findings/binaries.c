// A linker writes a new file rather than change the old one, and the runtime's mapping keeps the old one readable. A
// file that was overwritten in place is gone unless the module has moved to a copy, and then only the names that are
// already in the record remain.
#include "runtime/findings/binaries.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers/map.h"
#include "common/run_directory/binaries.h"
#include "common/run_directory/names.h"
#include "runtime/core/process.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/outfiles.h"
#include "runtime/findings/output.h"
#include "runtime/findings/sink.h"

// The kernel limits a process's mappings, and a program may load any number of generated libraries.
enum { MAX_UNLOADED_FILES = 1000 };

static struct map unloaded_files;   // their images, by file_key()
static struct map unloaded_modules; // by id

static uint64_t file_key(const struct module *module)
{
    uint64_t facts[] = {module->inode, module->file_size, module->modified_ns};
    return hash_bytes(facts, sizeof facts);
}

void binaries_loaded(const struct module *module)
{
    map_remove(&unloaded_modules, module->id);
}

void binaries_unloading(struct module *module)
{
    output_lock();
    if (module->inode && unloaded_files.count < MAX_UNLOADED_FILES && !map_get(&unloaded_files, file_key(module))) {
        map_put(&unloaded_files, file_key(module), (uintptr_t)module_file(module));
        madvise((void *)module_file(module), module->file_size, MADV_DONTNEED);
        module->is_file_kept = true;
    }
    // From here on the core's mapping may vanish at any moment, so only a kept one is read.
    map_put(&unloaded_modules, module->id, true);
    output_unlock();
}

// NULL if the file still has its path, or if its bytes are lost.
static const char *replaced_image(const struct module *module)
{
    struct stat status;
    if (!module->inode ||
        (!module->is_file_copied && stat(module->path, &status) == 0 && status.st_ino == module->inode))
        return NULL;
    return map_get(&unloaded_modules, module->id) ? map_get_pointer(&unloaded_files, file_key(module))
                                                  : (const char *)module_file(module);
}

struct record_module binaries_describe(const struct module *module)
{
    struct record_module head = {module->id, module->build_id_size, module->file_size, module->modified_ns, {0}};
    memcpy(head.build_id, module->build_id, sizeof head.build_id);
    return head;
}

// Where the bytes can no longer be read, as on NFS after another host removed the file, this fails with no signal.
static bool write_image(int descriptor, const struct module *module, const char *image)
{
    return write_quietly(descriptor, image, module->file_size) == module->file_size;
}

// Returns where the copy is, or will be if another process is making it.
static struct run_path save(const struct module *module, const char *image)
{
    struct record_module head = binaries_describe(module);
    struct run_path copy = binary_copy_path(records_folder(process.options.out_dir), &head, module->path);
    int descriptor = binary_copy_start(copy);
    if (descriptor >= 0)
        binary_copy_finish(copy, descriptor, write_image(descriptor, module, image));
    return copy;
}

void binaries_save_replaced(void)
{
    const struct module *module = NULL;
    for (uint32_t id = 1; outfile_path(OUTFILE_RECORD) && (module = module_by_id(id)); id++) {
        const char *image = replaced_image(module);
        if (image)
            save(module, image);
    }
}

static struct symbolizer *open_now(const struct module *module, const char *copy_path)
{
    struct symbolizer *symbolizer = symbolizer_open(&(struct object_identity){
        module->path, module->build_id, module->build_id_size, module->file_size, module->modified_ns, copy_path});
    symbolizer_state(symbolizer);
    return symbolizer;
}

struct symbolizer *binaries_open_symbolizer(const struct module *module)
{
    const char *image = replaced_image(module);
    if (!image)
        return open_now(module, NULL);
    // The ranks of a host share the pages of the saved copy. A copy in memory is the last resort.
    if (process.options.out_dir) {
        struct run_path copy = save(module, image);
        if (binary_copy_await(copy))
            return open_now(module, copy.text);
    }
    int descriptor = memfd_create("replaced binary", MFD_CLOEXEC);
    char path[sizeof "/proc/self/fd/" + 10];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct symbolizer *symbolizer =
        open_now(module, descriptor >= 0 && write_image(descriptor, module, image) ? path : NULL);
    if (descriptor >= 0)
        close(descriptor);
    return symbolizer;
}

struct symbolizer *output_open_symbolizer(const struct module *module)
{
    output_lock();
    struct symbolizer *symbolizer = binaries_open_symbolizer(module);
    output_unlock();
    return symbolizer;
}

const struct module *binaries_find_overwritten(void)
{
    struct stat status;
    for (const struct module *module = NULL; (module = module_next_loaded(module));)
        if (module->inode && !module->is_file_copied && stat(module->path, &status) == 0 &&
            status.st_ino == module->inode &&
            ((uint64_t)status.st_size != module->file_size || ns_of_timespec(status.st_mtim) != module->modified_ns))
            return module;
    return NULL;
}
