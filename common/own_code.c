// The lists behind own_code.h.
#include "common/own_code.h"

#include "common/compare.h"
#include "common/files.h"

// "libc" fits libc.so.6 and libc-2.28.so, but not libcurl.so. A name that ends in '*' fits whatever starts so.
static bool is_library(const char *file_name, const char *name)
{
    size_t length = strcspn(name, "*");
    if (strncmp(file_name, name, length) != 0)
        return false;
    return name[length] || file_name[length] == '.' || file_name[length] == '-';
}

bool is_python_interpreter(const char *path)
{
    return has_prefix(base_name(path), "python3") || has_prefix(base_name(path), "libpython3");
}

bool is_runtime_object(const char *path)
{
    // clang-format off
    static const char *const libraries[] = {
        "ld-*", "ld64", "linux-vdso*", "[vdso]*", "libc", "libm", "libmvec", "libpthread", "libdl", "librt",
        "libgcc_s", "libstdc++", "libc++", "libc++abi", "libunwind", "libatomic",
        "libgfortran", "libquadmath", "libflang*", "libFortranRuntime", "libnvf", "libifcore*", "libifport",
        "libimf", "libintlc", "libirc", "libsvml", "libgomp", "libomp", "libiomp5",
        "libjemalloc", "libtcmalloc*", "libmimalloc", "libtbbmalloc*",
        "libmpi", "libmpi_*", "libmpich*", "libmpifort*", "libmpicxx*", "libopen-pal", "libopen-rte", "libopen_mpi",
        "libpmix", "mca_*", "wrappers-*", "vgpreload_*",
    };
    // clang-format on
    const char *file_name = base_name(path);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (is_library(file_name, libraries[i]) && strstr(file_name, libraries[i][0] == '[' ? "]" : ".so"))
            return true;
    return strstr(path, "/lib/mpigrind/") || is_python_interpreter(path);
}

static bool is_in_python_package(const char *path)
{
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") || strstr(path, "/lib/python3");
}

bool is_system_object(const char *path)
{
    return has_prefix(path, "/usr/lib") || has_prefix(path, "/lib/") || has_prefix(path, "/lib64/") ||
           is_in_python_package(path) || is_runtime_object(path);
}

bool is_system_source(const char *path)
{
    return has_prefix(path, "/usr/include/") || has_prefix(path, "/usr/lib/") || strstr(path, "/include/c++/") ||
           has_prefix(path, "<frozen ") || is_in_python_package(path);
}

bool is_own_line(const char *object, const char *file, uint64_t line)
{
    return line && file && !is_system_source(file) && !(object && is_system_object(object));
}
