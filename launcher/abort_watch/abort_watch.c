// The library that abort_watch.h describes. It links no MPI, and does nothing until MPI_Abort is called.
#include "launcher/abort_watch/abort_watch.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/formats/record_file.h"
#include "common/run_directory/failure.h"
#include "common/run_directory/members.h"

enum { MOST_FRAMES = 32, POLLS_A_SECOND = 20 };

// A communicator is an int or a pointer, and either comes in one register.
typedef int abort_function(uintptr_t communicator, int code);
__attribute__((visibility("default"))) abort_function MPI_Abort, PMPI_Abort;

// zlib is opened only now. As a dependency of a preloaded library, it would displace the copy that the program brings.
uLong crc32(uLong crc, const Bytef *buf, uInt len)
{
    void *zlib = dlopen("libz.so.1", RTLD_LAZY);
    __typeof__(crc32) *real = zlib ? dlsym(zlib, "crc32") : NULL;
    return real ? real(crc, buf, len) : 0;
}

// Records the file that holds `address` as module `id`.
static code_ref locate(int record, char *address, uint32_t id)
{
    Dl_info info;
    struct link_map *object = NULL;
    char path[PATH_MAX];
    struct stat status;
    if (!dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ||
        !realpath(*object->l_name ? object->l_name : "/proc/self/exe", path) || stat(path, &status) != 0)
        return code_ref_make(0, (uintptr_t)address);
    struct record_module module = {
        .id = id, .file_size = status.st_size, .modified_ns = ns_of_timespec(status.st_mtim)};
    record_append_to(record, RECORD_MODULE, &module, sizeof module, path);
    return code_ref_make(id, (uintptr_t)address - object->l_addr);
}

static bool record_abort(int record, int code, const void *caller)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES), first = 0;
    while (first < count && frames[first] != caller)
        first++;
    struct {
        struct record_failure failure;
        uint32_t role, depth;
        code_ref frames[MOST_FRAMES];
    } head = {.failure = {epoch_ns()}};
    for (int i = first; i < count; i++)
        head.frames[head.depth++] = locate(record, (char *)frames[i] - 1, i + 1);
    char line[64];
    snprintf(line, sizeof line, ABORT_FAILURE_FORMAT, code);
    return record_append_to(record, RECORD_FAILURE, &head, (char *)&head.frames[head.depth] - (char *)&head, line);
}

static void announce(int code, const void *caller)
{
    static atomic_flag is_announced = ATOMIC_FLAG_INIT;
    const char *variable = getenv(ABORT_WATCH_VARIABLE);
    char *rest = NULL;
    pid_t supervisor = variable ? (pid_t)strtol(variable, &rest, 10) : 0;
    if (supervisor <= 0 || *rest != ':' || atomic_flag_test_and_set(&is_announced))
        return;
    int record = open(rest + 1, O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    if (record < 0)
        return;
    // On a full disk the record cannot grow, so the others get only the time that they need to save.
    int seconds = record_abort(record, code, caller) ? SUMMARY_LIMIT_MS / 1000 : FAILURE_WAIT_MS / 1000;
    off_t size = lseek(record, 0, SEEK_END);
    kill(supervisor, SUMMARY_SIGNAL);
    for (int polls = 0; polls < seconds * POLLS_A_SECOND && lseek(record, 0, SEEK_END) == size && !kill(supervisor, 0);
         polls++)
        sleep_ms(1000 / POLLS_A_SECOND);
    close(record);
}

// An interpreter opens MPI outside the global scope, where only its caller's own libraries lead to it.
static abort_function *find_real(const char *name, const void *caller)
{
    void *real = dlsym(RTLD_NEXT, name);
    Dl_info info;
    void *object = !real && dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return (abort_function *)(object ? dlsym(object, name) : real);
}

static int watch(const char *name, uintptr_t communicator, int code, const void *caller)
{
    announce(code, caller);
    abort_function *real = find_real(name, caller);
    if (!real)
        _exit(code);
    return real(communicator, code);
}

int MPI_Abort(uintptr_t communicator, int code)
{
    return watch("MPI_Abort", communicator, code, __builtin_return_address(0));
}

// Fortran's bindings call this one.
int PMPI_Abort(uintptr_t communicator, int code)
{
    return watch("PMPI_Abort", communicator, code, __builtin_return_address(0));
}
