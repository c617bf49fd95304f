// A GPU's driver is treated as the MPI library is. It shares structures with the kernel and the device, which no
// checker can follow, so its code and its system calls are neither checked nor counted. What it stores is defined, and
// its blocks and descriptors are its own. The libraries above it, such as CUDA's runtime, are part of the program.
#include <fnmatch.h>

#include "runtime/core/tool.h"
#include "runtime/tools/gpu/copies.h"

extern const struct tool mpi_tool;

static bool is_driver(const struct module *module)
{
    static const char *const sonames[] = {"libcuda.so*", "libnvidia-*.so*", "libamdhip64.so*", "libhsa-runtime64.so*"};
    for (size_t i = 0; i < COUNT_OF(sonames); i++)
        if (fnmatch(sonames[i], module->soname, 0) == 0)
            return true;
    return false;
}

static void module_loaded(struct module *module)
{
    if (module->role != ROLE_PROGRAM || module->is_executable || !is_driver(module))
        return;
    module->role = ROLE_GPU_DRIVER;
    if (options_check_memory(&process.options))
        copies_hook(module);
}

const struct tool gpu_tool = {
    .is_wanted = options_count_calls,
    .before = &mpi_tool, // which would take a driver that MPI loads for a part of MPI
    .module_loaded = module_loaded,
};
