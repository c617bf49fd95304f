// Finds the descriptors that can change code, and follows writes to /proc/PID/mem. See code_writers.h.
#include "runtime/core/code_writers.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/older_systems.h"
#include "runtime/core/code_changes.h"
#include "runtime/core/port.h"
#include "runtime/core/system_calls.h"

// A set of numbers in fixed space, which takes no lock. It may seem to hold one that was never added.
enum { FILTER_BITS = 1 << 18 };
struct filter {
    _Atomic uint64_t words[FILTER_BITS / 64];
};

static struct filter memory_descriptors;          // by number
static struct filter opened_files, aliased_files; // by file_key(): ever writable by a descriptor, or by a mapping
static atomic_bool has_had_memory_descriptor;

static void filter_add(struct filter *filter, uint64_t number)
{
    filter->words[number % FILTER_BITS / 64] |= 1ULL << number % 64;
}

static bool filter_has(const struct filter *filter, uint64_t number)
{
    return filter->words[number % FILTER_BITS / 64] >> number % 64 & 1;
}

static uint64_t file_key(const struct stat *file)
{
    const uint64_t identity[] = {file->st_dev, file->st_ino};
    return hash_bytes(identity, sizeof identity);
}

static bool is_writable_file(int descriptor, struct stat *file)
{
    return !fstat(descriptor, file) && S_ISREG(file->st_mode) && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

// Returns true as soon as `visit` does.
static bool any_descriptor(bool (*visit)(int descriptor, const void *context), const void *context)
{
    DIR *folder = opendir("/proc/thread-self/fd");
    bool is_found = false;
    for (const struct dirent *entry; folder && !is_found && (entry = readdir(folder));)
        is_found = entry->d_name[0] != '.' && visit((int)strtol(entry->d_name, NULL, 10), context);
    if (folder)
        closedir(folder);
    return is_found;
}

// ---- /proc/PID/mem

// The process or thread whose memory the descriptor is, however its path was spelled; 0 for any other descriptor.
static long memory_owner(int descriptor)
{
    struct statfs system;
    char link[48], path[256] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    if (fstatfs(descriptor, &system) || system.f_type != PROC_SUPER_MAGIC || readlink(link, path, sizeof path - 1) < 0)
        return 0;
    char *name = strrchr(path, '/');
    if (!name || strncmp(name, "/mem", strlen("/mem")) != 0)
        return 0;
    *name = '\0';
    const char *owner = strrchr(path, '/');
    return owner ? strtol(owner + 1, NULL, 10) : 0;
}

static bool is_own_thread(long id)
{
    return id && raw_syscall(SYS_tgkill, getpid(), id, 0, 0, 0, 0) == 0;
}

static bool is_positioned(const struct syscall *call)
{
    return call->number == SYS_pwrite64 || call->number == SYS_pwritev ||
           (call->number == SYS_pwritev2 && call->arguments[3] != UINT64_MAX);
}

// The owner may be a thread that has ended, or have its number from another namespace. So translations go in any case.
static long write_to_memory(struct thread *thread, const struct syscall *call, long owner)
{
    world_stop();
    uint64_t start = is_positioned(call) ? call->arguments[3] : (uint64_t)lseek((int)call->arguments[0], 0, SEEK_CUR);
    long result = syscall_pass_on(thread, call);
    if (result > 0)
        code_discard(start, result);
    if (result > 0 && is_own_thread(owner))
        TOOLS_CALL(memory_written, start, result);
    world_resume();
    return result;
}

long guest_write_call(struct thread *thread, const struct syscall *call)
{
    uint32_t descriptor = call->arguments[0];
    if (LIKELY(!filter_has(&memory_descriptors, descriptor)))
        return syscall_pass_on(thread, call);
    long owner = memory_owner((int)descriptor);
    if (owner)
        return write_to_memory(thread, call, owner);
    // The number now means another file. The child of a vfork shares the filter, but has descriptors of its own.
    if (descriptor < FILTER_BITS && !thread->engine->task.is_vfork_child)
        memory_descriptors.words[descriptor / 64] &= ~(1ULL << descriptor % 64);
    return syscall_pass_on(thread, call);
}

void code_writers_escape(void)
{
    for (size_t word = 0; has_had_memory_descriptor && word < COUNT_OF(memory_descriptors.words); word++)
        for (uint64_t bits = memory_descriptors.words[word]; bits; bits &= bits - 1)
            if (is_own_thread(memory_owner((int)(word * 64 + __builtin_ctzll(bits)))))
                code_expect_changes(NULL);
}

// ---- Descriptors that arrive

static void examine(int descriptor)
{
    struct stat file;
    if (!is_writable_file(descriptor, &file))
        return;
    if (!file.st_size && memory_owner(descriptor)) {
        filter_add(&memory_descriptors, descriptor);
        has_had_memory_descriptor = true;
        return;
    }
    uint64_t key = file_key(&file);
    filter_add(&opened_files, key);
    for (struct module *module = NULL; (module = module_next_loaded(module));)
        if (module->file_key == key)
            code_expect_changes(module);
}

static bool examine_inherited(int descriptor, const void *context)
{
    (void)context;
    examine(descriptor);
    return false;
}

void code_writers_start(void)
{
    any_descriptor(examine_inherited, NULL);
}

static void examine_received(uint64_t message_address)
{
    _Alignas(struct cmsghdr) uint8_t control[2048]; // the kernel passes at most 253 descriptors
    struct msghdr message;
    if (!guest_read(&message, message_address, sizeof message) || !message.msg_controllen)
        return;
    message.msg_controllen = min_u64(message.msg_controllen, sizeof control);
    if (!guest_read(control, (uint64_t)message.msg_control, message.msg_controllen))
        return;
    message.msg_control = control;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
        const int *descriptors = (const int *)CMSG_DATA(part);
        size_t size = min_u64(part->cmsg_len, control + message.msg_controllen - (uint8_t *)part);
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
            for (size_t i = 0; CMSG_LEN((i + 1) * sizeof *descriptors) <= size; i++)
                examine(descriptors[i]);
    }
}

static void examine_opened(int descriptor, uint64_t flags)
{
    if ((flags & O_ACCMODE) != O_RDONLY)
        examine(descriptor);
}

static void follow_copy(uint32_t original, long copy)
{
    if (filter_has(&memory_descriptors, original))
        filter_add(&memory_descriptors, copy);
}

// The mapping can be made writable at any time, and outlives the descriptor.
static void follow_mapping(uint64_t flags, int descriptor)
{
    struct stat file;
    if ((flags & MAP_TYPE) != MAP_PRIVATE && !(flags & MAP_ANONYMOUS) && is_writable_file(descriptor, &file))
        filter_add(&aliased_files, file_key(&file));
}

void code_writers_follow(const struct syscall *call, long result)
{
    const uint64_t *argument = call->arguments;
    switch (call->number) {
    case SYS_open:
        examine_opened((int)result, argument[1]);
        break;
    case SYS_openat:
    case SYS_open_by_handle_at:
        examine_opened((int)result, argument[2]);
        break;
    case SYS_creat:
    case SYS_openat2:
    case SYS_memfd_create:
    case SYS_pidfd_getfd:
        examine((int)result);
        break;
    case SYS_fcntl:
        if ((int)argument[1] == F_DUPFD || (int)argument[1] == F_DUPFD_CLOEXEC)
            follow_copy(argument[0], result);
        break;
    case SYS_dup:
    case SYS_dup2:
    case SYS_dup3:
        follow_copy(argument[0], result);
        break;
    case SYS_recvmsg:
        examine_received(argument[1]);
        break;
    case SYS_recvmmsg:
        for (long i = 0; i < result; i++)
            examine_received(argument[1] + i * sizeof(struct mmsghdr));
        break;
    case SYS_mmap:
        follow_mapping(argument[3], (int)argument[4]);
        break;
    default:
        break;
    }
}

// ---- Modules

static bool writes_file(int descriptor, const void *key)
{
    struct stat file;
    return is_writable_file(descriptor, &file) && file_key(&file) == *(const uint64_t *)key;
}

// A library that the program wrote and closed before it loaded it runs at full speed.
void code_writers_add_module(struct module *module, const struct stat *file)
{
    uint64_t key = module->file_key = file_key(file);
    if (filter_has(&opened_files, key) && (filter_has(&aliased_files, key) || any_descriptor(writes_file, &key)))
        module->may_change = true;
}
