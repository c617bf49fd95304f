// Makes /proc/self describe the guest, where the kernel would describe the runtime.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compare.h"
#include "common/formats/number.h"
#include "runtime/core/layout.h"
#include "runtime/core/space.h"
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

static bool is_own_descriptor_folder(int folder)
{
    char link[48], path[64] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", folder);
    return readlink(link, path, sizeof path - 1) > 0 &&
           fnmatch("?(task/*/)fd?(info)", own_entry(path), FNM_EXTMATCH) == 0;
}

// Takes the runtime's descriptors out of `size` bytes of entries, and returns the size of the rest.
static size_t drop_own_descriptors(const struct syscall *call, char *entries, size_t size)
{
    // The older call has the same layout, except that it has no type before the name.
    size_t name_offset =
        call->number == SYS_getdents64 ? offsetof(struct dirent64, d_name) : offsetof(struct dirent64, d_type);
    for (size_t at = 0; at + name_offset < size;) {
        size_t length = ((const struct dirent64 *)(entries + at))->d_reclen;
        const char *name = entries + at + name_offset;
        long number = 0;
        if (length <= name_offset || length > size - at)
            break;
        if (take_number(&name, &number) && !*name && descriptor_is_protected(number) &&
            is_own_descriptor_folder((int)call->arguments[0]))
            memmove(entries + at, entries + at + length, (size -= length) - at);
        else
            at += length;
    }
    return size;
}

long guest_list_folder(struct thread *thread, const struct syscall *call)
{
    long size = 0, kept = 0;
    // A result of 0 would mean the end of the folder.
    while (!kept && (size = syscall_pass_on(thread, call)) > 0) {
        char *entries = xcalloc(size + 1, 1);
        kept = guest_read(entries, call->arguments[1], size) ? (long)drop_own_descriptors(call, entries, size) : size;
        if (kept < size)
            guest_write(call->arguments[1], entries, kept);
        free(entries);
    }
    return kept ? kept : size;
}
