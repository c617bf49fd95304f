// A copy is written as NAME.part, whose exclusive creation also chooses the one process that writes it.
#include "common/run_directory/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/containers/map.h"

#define PART_SUFFIX ".part"

struct run_path binary_copy_path(struct run_path records, const struct record_module *module, const char *module_path)
{
    uint64_t file[] = {hash_bytes(module_path, strlen(module_path)), module->file_size, module->modified_ns};
    uint64_t name = module->build_id_size
                        ? hash_bytes(module->build_id, min_u64(module->build_id_size, sizeof module->build_id))
                        : hash_bytes(file, sizeof file);
    return run_path_in(records, "binaries/%016" PRIx64, name);
}

static struct run_path part_of(struct run_path copy)
{
    strncat(copy.text, PART_SUFFIX, sizeof copy.text - strlen(copy.text) - 1);
    return copy;
}

int binary_copy_start(struct run_path copy)
{
    struct run_path folder = copy;
    char *slash = strrchr(folder.text, '/');
    if (!slash || run_file_exists(copy))
        return -1;
    *slash = '\0';
    run_folder_make(folder);
    int descriptor = run_file_open_private(part_of(copy), O_WRONLY | O_CREAT | O_EXCL);
    // Another process may have finished in the meantime.
    if (descriptor < 0 || !run_file_exists(copy))
        return descriptor;
    binary_copy_finish(copy, descriptor, false);
    return -1;
}

void binary_copy_finish(struct run_path copy, int descriptor, bool is_whole)
{
    if (close(descriptor) != 0 || !is_whole || !run_file_rename(part_of(copy), copy))
        run_file_remove(part_of(copy));
}

bool binary_copy_await(struct run_path copy)
{
    enum { PATIENCE_MS = 5000 };
    return run_file_await(copy, run_file_exists(part_of(copy)) ? PATIENCE_MS : 0);
}
