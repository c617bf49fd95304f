// --track-fds as a tool: which system calls take descriptors, and which make or close them.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "runtime/core/call_stack.h"
#include "runtime/core/space.h"
#include "runtime/tools/descriptors/tracking.h"

// The arguments that are descriptors, and whether the result is a new one.
enum { FIRST = 1, SECOND = 2, THIRD = 4, FIFTH = 16, MAKES = 64 };

// From 424 up, a call has one number on every architecture, and old headers lack it.
// clang-format off
static const uint8_t uses[] = {
    [SYS_open] = MAKES, [SYS_creat] = MAKES, [SYS_socket] = MAKES, [SYS_memfd_create] = MAKES, [SYS_mq_open] = MAKES,
    [SYS_epoll_create] = MAKES, [SYS_epoll_create1] = MAKES, [SYS_eventfd] = MAKES, [SYS_eventfd2] = MAKES,
    [SYS_inotify_init] = MAKES, [SYS_inotify_init1] = MAKES, [SYS_fanotify_init] = MAKES, [SYS_timerfd_create] = MAKES,
    [SYS_userfaultfd] = MAKES, [SYS_perf_event_open] = MAKES,
    [425 /* io_uring_setup */] = MAKES, [430 /* fsopen */] = MAKES, [434 /* pidfd_open */] = MAKES,
    [447 /* memfd_secret */] = MAKES,

    [SYS_openat] = FIRST | MAKES, [SYS_open_by_handle_at] = FIRST | MAKES, [SYS_accept] = FIRST | MAKES,
    [SYS_accept4] = FIRST | MAKES, [SYS_dup] = FIRST | MAKES, [SYS_dup2] = FIRST | MAKES, [SYS_dup3] = FIRST | MAKES,
    [SYS_signalfd] = FIRST | MAKES, [SYS_signalfd4] = FIRST | MAKES,
    [428 /* open_tree */] = FIRST | MAKES, [432 /* fsmount */] = FIRST | MAKES, [433 /* fspick */] = FIRST | MAKES,
    [437 /* openat2 */] = FIRST | MAKES, [438 /* pidfd_getfd */] = FIRST | MAKES,

    [SYS_read] = FIRST, [SYS_write] = FIRST, [SYS_pread64] = FIRST, [SYS_pwrite64] = FIRST, [SYS_readv] = FIRST,
    [SYS_writev] = FIRST, [SYS_preadv] = FIRST, [SYS_pwritev] = FIRST, [SYS_preadv2] = FIRST, [SYS_pwritev2] = FIRST,
    [SYS_lseek] = FIRST, [SYS_vmsplice] = FIRST, [SYS_readahead] = FIRST, [SYS_fadvise64] = FIRST,
    [SYS_fallocate] = FIRST, [SYS_ftruncate] = FIRST, [SYS_syncfs] = FIRST, [SYS_fsync] = FIRST, [SYS_fdatasync] = FIRST,
    [SYS_close] = FIRST, [SYS_flock] = FIRST, [SYS_fcntl] = FIRST, [SYS_ioctl] = FIRST, [SYS_fstat] = FIRST,
    [SYS_newfstatat] = FIRST, [SYS_statx] = FIRST, [SYS_fstatfs] = FIRST, [SYS_faccessat] = FIRST, [SYS_fchmod] = FIRST,
    [SYS_fchmodat] = FIRST, [SYS_fchown] = FIRST, [SYS_fchownat] = FIRST, [SYS_futimesat] = FIRST,
    [SYS_utimensat] = FIRST, [SYS_fchdir] = FIRST, [SYS_getdents] = FIRST, [SYS_getdents64] = FIRST,
    [SYS_mkdirat] = FIRST, [SYS_mknodat] = FIRST, [SYS_unlinkat] = FIRST, [SYS_readlinkat] = FIRST,
    [SYS_name_to_handle_at] = FIRST, [SYS_fsetxattr] = FIRST, [SYS_fgetxattr] = FIRST, [SYS_flistxattr] = FIRST,
    [SYS_fremovexattr] = FIRST, [SYS_epoll_wait] = FIRST, [SYS_epoll_pwait] = FIRST, [SYS_inotify_add_watch] = FIRST,
    [SYS_inotify_rm_watch] = FIRST, [SYS_fanotify_mark] = FIRST, [SYS_timerfd_settime] = FIRST,
    [SYS_timerfd_gettime] = FIRST, [SYS_mq_timedsend] = FIRST, [SYS_mq_timedreceive] = FIRST, [SYS_mq_notify] = FIRST,
    [SYS_mq_getsetattr] = FIRST, [SYS_setns] = FIRST, [SYS_bind] = FIRST, [SYS_connect] = FIRST, [SYS_listen] = FIRST,
    [SYS_shutdown] = FIRST, [SYS_getsockname] = FIRST, [SYS_getpeername] = FIRST, [SYS_getsockopt] = FIRST,
    [SYS_setsockopt] = FIRST, [SYS_sendto] = FIRST, [SYS_recvfrom] = FIRST, [SYS_sendmsg] = FIRST, [SYS_recvmsg] = FIRST,
    [SYS_sendmmsg] = FIRST, [SYS_recvmmsg] = FIRST,
    [424 /* pidfd_send_signal */] = FIRST, [439 /* faccessat2 */] = FIRST, [440 /* process_madvise */] = FIRST,
    [441 /* epoll_pwait2 */] = FIRST, [451 /* cachestat */] = FIRST, [452 /* fchmodat2 */] = FIRST,
#ifdef SYS_sync_file_range
    [SYS_sync_file_range] = FIRST,
#else
    [SYS_sync_file_range2] = FIRST, [SYS_send] = FIRST, [SYS_recv] = FIRST, [SYS__llseek] = FIRST,
#endif

    [SYS_sendfile] = FIRST | SECOND, [SYS_tee] = FIRST | SECOND, [SYS_splice] = FIRST | THIRD,
    [SYS_copy_file_range] = FIRST | THIRD, [SYS_renameat] = FIRST | THIRD, [SYS_renameat2] = FIRST | THIRD,
    [SYS_linkat] = FIRST | THIRD, [SYS_epoll_ctl] = FIRST | THIRD, [SYS_symlinkat] = SECOND, [SYS_mmap] = FIFTH,
};
// clang-format on

enum { CLOSE_RANGE_CALL = 436, ONLY_MARKS_CLOSE_ON_EXEC = 4 };

static unsigned uses_of(const struct syscall *call)
{
    if (call->number == SYS_fcntl) {
        int command = (int)call->arguments[1];
        // F_GETFD is how a program asks whether a descriptor is open.
        return command == F_GETFD ? 0 : command == F_DUPFD || command == F_DUPFD_CLOEXEC ? FIRST | MAKES : FIRST;
    }
    return (unsigned long)call->number < COUNT_OF(uses) ? uses[call->number] : 0;
}

static void note_array(struct thread *thread, uint64_t array, size_t count)
{
    int descriptor = 0;
    for (size_t i = 0; i < count && guest_read(&descriptor, array + i * sizeof descriptor, sizeof descriptor); i++)
        tracking_opened(thread, descriptor);
}

static void note_received(struct thread *thread, uint64_t address)
{
    struct msghdr message;
    struct cmsghdr part;
    if (!guest_read(&message, address, sizeof message) || !message.msg_control)
        return;
    uint64_t end = (uint64_t)message.msg_control + message.msg_controllen;
    for (uint64_t at = (uint64_t)message.msg_control; at + sizeof part <= end; at += CMSG_ALIGN(part.cmsg_len)) {
        if (!guest_read(&part, at, sizeof part) || part.cmsg_len < sizeof part || part.cmsg_len > end - at)
            return;
        if (part.cmsg_level == SOL_SOCKET && part.cmsg_type == SCM_RIGHTS)
            note_array(thread, at + sizeof part, (part.cmsg_len - sizeof part) / sizeof(int));
    }
}

static void check_polled(struct thread *thread, uint64_t entries, unsigned count)
{
    struct pollfd entry;
    for (size_t i = 0; i < count && guest_read(&entry, entries + i * sizeof entry, sizeof entry); i++)
        if (entry.revents & POLLNVAL)
            tracking_refused(thread, entry.fd, false);
}

static void check_selected(struct thread *thread, const struct syscall *call)
{
    for (unsigned set = 1; set <= 3; set++) {
        uint8_t bits = 0;
        for (int number = 0; call->arguments[set] && number < (int)call->arguments[0]; number++) {
            if (number % 8 == 0 && !guest_read(&bits, call->arguments[set] + number / 8, 1))
                break;
            if (bits >> number % 8 & 1)
                tracking_refused(thread, number, false);
        }
    }
}

static void check_arguments(struct thread *thread, const struct syscall *call)
{
    if (call->number == SYS_select || call->number == SYS_pselect6)
        check_selected(thread, call);
    for (unsigned i = 0; i < COUNT_OF(call->arguments); i++)
        if (uses_of(call) >> i & 1 && (int)call->arguments[i] != AT_FDCWD)
            tracking_refused(thread, (int)call->arguments[i], call->number == SYS_close);
}

static void note_success(struct thread *thread, const struct syscall *call, long result)
{
    const uint64_t *argument = call->arguments;
    switch (call->number) {
    case SYS_pipe:
    case SYS_pipe2:
        note_array(thread, argument[0], 2);
        break;
    case SYS_socketpair:
        note_array(thread, argument[3], 2);
        break;
    case SYS_recvmsg:
        note_received(thread, argument[1]);
        break;
    case SYS_recvmmsg:
        for (long i = 0; i < result; i++)
            note_received(thread, argument[1] + i * sizeof(struct mmsghdr));
        break;
    case SYS_poll:
    case SYS_ppoll:
        check_polled(thread, argument[0], result ? argument[1] : 0);
        break;
    default:
        // dup2 and signalfd can give back the descriptor that they were given.
        if (uses_of(call) & MAKES && !(uses_of(call) & FIRST && result == (int)argument[0]))
            tracking_opened(thread, (int)result);
    }
}

static void syscall_before(struct thread *thread, const struct syscall *call)
{
    if (call->number == SYS_close)
        tracking_closing(thread, call->arguments[0], call->arguments[0]);
    else if (call->number == CLOSE_RANGE_CALL && !(call->arguments[2] & ONLY_MARKS_CLOSE_ON_EXEC))
        tracking_closing(thread, call->arguments[0], call->arguments[1]);
}

static void syscall_after(struct thread *thread, const struct syscall *call, long result)
{
    if (result == -EBADF)
        check_arguments(thread, call);
    else if (result >= 0)
        note_success(thread, call, result);
}

static bool is_wanted(const struct options *options)
{
    return options->track_fds != TRACK_FDS_NO;
}

static struct probe_set wanted_probes(void)
{
    return (struct probe_set){.calls = true};
}

const struct tool descriptors_tool = {
    .is_wanted = is_wanted,
    .needs = {&call_stack_tool},
    .wanted_probes = wanted_probes,
    .start = tracking_start,
    .finish = tracking_finish,
    .forked = tracking_forked,
    .syscall_before = syscall_before,
    .syscall_after = syscall_after,
    .job_changed = tracking_job_changed,
};
