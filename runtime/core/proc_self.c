// Makes /proc/self describe the guest, where the kernel would describe the runtime.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compare.h"
#include "runtime/core/layout.h"
#include "runtime/core/system_calls.h"

static struct guest_start start;

void proc_self_start(struct guest_start guest_start)
{
    start = guest_start;
}

struct guest_range proc_self_auxiliary_vector(void)
{
    return start.auxiliary_vector;
}

// The part of the path after /proc/self/ or another spelling of it; "" for any other path.
static const char *own_entry(const char *path)
{
    char own[32];
    if (strncmp(path, "/proc/", strlen("/proc/")) != 0)
        return "";
    snprintf(own, sizeof own, "/proc/%d/", getpid());
    const char *const spellings[] = {"/proc/self/", "/proc/thread-self/", own};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (has_prefix(path, spellings[i]))
            return path + strlen(spellings[i]);
    return "";
}

bool proc_self_is_exe(const char *path)
{
    return !strcmp(own_entry(path), "exe");
}

static long open_copy(struct guest_range range, uint64_t flags)
{
    int descriptor = memfd_create("proc", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (descriptor < 0)
        return -errno;
    if (pwrite(descriptor, (const void *)range.start, range.size, 0) >= 0)
        return descriptor;
    int error = errno;
    close(descriptor);
    return -error;
}

static long read_exe_link(uint64_t buffer, int size)
{
    if (size <= 0)
        return -EINVAL;
    size_t length = min_u64(strlen(process.executable), size);
    return guest_write(buffer, process.executable, length) ? (long)length : -EFAULT;
}

static bool looks_at_link_itself(const struct syscall *call)
{
    return (call->number == SYS_newfstatat && call->arguments[3] & AT_SYMLINK_NOFOLLOW) ||
           (call->number == SYS_statx && call->arguments[2] & AT_SYMLINK_NOFOLLOW);
}

long guest_path_call(struct thread *thread, const struct syscall *call, unsigned path_index)
{
    const uint64_t *after_path = &call->arguments[path_index + 1];
    char *path = guest_string(call->arguments[path_index]);
    char entry[16];
    snprintf(entry, sizeof entry, "%s", path ? own_entry(path) : "");
    free(path);

    if (!strcmp(entry, "exe") && (call->number == SYS_readlink || call->number == SYS_readlinkat))
        return read_exe_link(after_path[0], (int)after_path[1]);
    if (!strcmp(entry, "exe") && !looks_at_link_itself(call)) {
        struct syscall changed = *call;
        changed.arguments[path_index] = (uint64_t)process.executable;
        return syscall_pass_on(thread, &changed);
    }
    if (call->number == SYS_open || call->number == SYS_openat) {
        if (!strcmp(entry, "cmdline"))
            return open_copy(start.arguments, after_path[0]);
        if (!strcmp(entry, "environ"))
            return open_copy(start.environment, after_path[0]);
        if (!strcmp(entry, "auxv"))
            return open_copy(start.auxiliary_vector, after_path[0]);
    }
    return syscall_pass_on(thread, call);
}
