// The calls on files, folders and descriptors.
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <utime.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"

// clang-format off
static const struct field lock_fields[] = {
    FIELD(struct flock, l_type), FIELD(struct flock, l_whence), FIELD(struct flock, l_start), FIELD(struct flock, l_len),
    {0},
};

static const struct command fcntl_commands[] = {
    COMMAND(F_DUPFD, INT(arg)), COMMAND(F_DUPFD_CLOEXEC, INT(arg)), COMMAND(F_SETFD, INT(arg)),
    COMMAND(F_SETFL, INT(arg)), COMMAND(F_SETOWN, INT(arg)), COMMAND(F_SETSIG, INT(arg)), COMMAND(F_SETLEASE, INT(arg)),
    COMMAND(F_NOTIFY, INT(arg)), COMMAND(F_SETPIPE_SZ, INT(arg)), COMMAND(F_ADD_SEALS, INT(arg)),
    COMMAND(F_GETLK, IN_FIELDS_OUT(lock, struct flock, lock_fields)),
    COMMAND(F_SETLK, IN_FIELDS(lock, struct flock, lock_fields)),
    COMMAND(F_SETLKW, IN_FIELDS(lock, struct flock, lock_fields)),
    COMMAND(F_OFD_GETLK, IN_FIELDS_OUT(lock, struct flock, lock_fields)),
    COMMAND(F_OFD_SETLK, IN_FIELDS(lock, struct flock, lock_fields)),
    COMMAND(F_OFD_SETLKW, IN_FIELDS(lock, struct flock, lock_fields)),
    COMMAND(F_GETOWN_EX, OUT(arg, struct f_owner_ex)), COMMAND(F_SETOWN_EX, IN(arg, struct f_owner_ex)),
    COMMAND(F_GET_RW_HINT, OUT(arg, uint64_t)), COMMAND(F_SET_RW_HINT, IN(arg, uint64_t)),
    {0},
};

#define MODE SOMETIMES(mode, 4, shape_creation_mode)
#define VECTOR_IN(label) ARRAY(label, shape_vector_in, struct iovec, 3)
#define VECTOR_OUT(label) ARRAY(label, shape_vector_out, struct iovec, 3)
#define DESCRIPTOR_SET(label) ARRAY(label, shape_descriptor_set, char, 1, OPTIONAL)
#define SIGNAL_MASK IN(sigmask, kernel_sigset, OPTIONAL)
#define EVENTS ARRAY(events, shape_completed_events, struct io_event, 3)

const struct syscall_row file_rows[] = {
    // Reading and writing
    CALL(read, INT(fd), OUT_RESULT(buf, char, 3), LONG(count)),
    CALL(write, INT(fd), IN_ARRAY(buf, char, 3), LONG(count)),
    CALL(pread64, INT(fd), OUT_RESULT(buf, char, 3), LONG(count), LONG(offset)),
    CALL(pwrite64, INT(fd), IN_ARRAY(buf, char, 3), LONG(count), LONG(offset)),
    CALL(readv, INT(fd), VECTOR_OUT(vector), INT(count)),
    CALL(writev, INT(fd), VECTOR_IN(vector), INT(count)),
    CALL(preadv, INT(fd), VECTOR_OUT(vector), INT(count), LONG(offset)),
    CALL(pwritev, INT(fd), VECTOR_IN(vector), INT(count), LONG(offset)),
    CALL(preadv2, INT(fd), VECTOR_OUT(vector), INT(count), LONG(offset), UNUSED, INT(flags)),
    CALL(pwritev2, INT(fd), VECTOR_IN(vector), INT(count), LONG(offset), UNUSED, INT(flags)),
    CALL(lseek, INT(fd), LONG(offset), INT(whence)),
    CALL(sendfile, INT(out_fd), INT(in_fd), IN_OUT(offset, off_t, OPTIONAL), LONG(count)),
    CALL(splice, INT(fd_in), IN_OUT(off_in, off_t, OPTIONAL), INT(fd_out), IN_OUT(off_out, off_t, OPTIONAL), LONG(len),
         INT(flags)),
    CALL(copy_file_range, INT(fd_in), IN_OUT(off_in, off_t, OPTIONAL), INT(fd_out), IN_OUT(off_out, off_t, OPTIONAL),
         LONG(len), INT(flags)),
    CALL(tee, INT(fd_in), INT(fd_out), LONG(len), INT(flags)),
    CALL(vmsplice, INT(fd), POINTER(iov, shape_spliced_vector), LONG(nr_segs), INT(flags)),
    CALL(readahead, INT(fd), LONG(offset), LONG(count)),
    CALL(fadvise64, INT(fd), LONG(offset), LONG(len), INT(advice)),
    CALL(fallocate, INT(fd), INT(mode), LONG(offset), LONG(len)),
    CALL(truncate, STRING(path), LONG(length)),
    CALL(ftruncate, INT(fd), LONG(length)),
    CALL(sync), CALL(syncfs, INT(fd)), CALL(fsync, INT(fd)), CALL(fdatasync, INT(fd)),
    NEW_CALL(451, cachestat, INT(fd), IN(cstat_range, uint64_t[2]), OUT(cstat, uint64_t[5]), INT(flags)),

    // Descriptors
    CALL(open, STRING(filename), INT(flags), MODE),
    CALL(openat, INT(dfd), STRING(filename), INT(flags), MODE),
    CALL(openat2, INT(dfd), STRING(filename), IN_ARRAY(how, char, 4), LONG(size)),
    CALL(creat, STRING(pathname), INT(mode)),
    CALL(name_to_handle_at, INT(dfd), STRING(name), POINTER(handle, shape_handle_out), POINTER(mnt_id, shape_mount_id),
         INT(flag)),
    CALL(open_by_handle_at, INT(mountdirfd), POINTER(handle, shape_handle_in), INT(flags)),
    CALL(memfd_create, STRING(uname), INT(flags)),
    NEW_CALL(447, memfd_secret, INT(flags)),
    CALL(close, INT(fd)),
    CALL(close_range, INT(first), INT(last), INT(flags)),
    CALL(dup, INT(oldfd)), CALL(dup2, INT(oldfd), INT(newfd)), CALL(dup3, INT(oldfd), INT(newfd), INT(flags)),
    CALL(pipe, OUT(filedes, int[2])),
    CALL(pipe2, OUT(filedes, int[2]), INT(flags)),
    CALL(flock, INT(fd), INT(operation)),
    MULTIPLEXER(fcntl, fcntl_commands, 2, ~0U, INT(fd), INT(cmd)),
    CALL(ioctl, INT(fd), INT(request), POINTER(arg, shape_ioctl_argument, .flags = SOMETIMES_USED | REMEMBERS)),

    // Status. Runtimes test for statx by calling it with null pointers.
    CALL(stat, STRING(file_name), OUT(buf, struct stat)),
    CALL(lstat, STRING(file_name), OUT(buf, struct stat)),
    CALL(fstat, INT(fd), OUT(buf, struct stat)),
    CALL(newfstatat, INT(dfd), STRING(file_name, OPTIONAL), OUT(buf, struct stat), INT(flag)),
    CALL(statx, INT(dirfd), STRING(filename, OPTIONAL), INT(flags), INT(mask), OUT(buf, struct statx, OPTIONAL)),
    CALL(statfs, STRING(path), OUT(buf, struct statfs)),
    CALL(fstatfs, INT(fd), OUT(buf, struct statfs)),
    CALL(ustat, INT(dev), OUT(ubuf, char[32])),
    CALL(access, STRING(pathname), INT(mode)),
    CALL(faccessat, INT(dfd), STRING(pathname), INT(mode)),
    CALL(faccessat2, INT(dfd), STRING(pathname), INT(mode), INT(flags)),
    CALL(chmod, STRING(path), INT(mode)),
    CALL(fchmod, INT(fildes), INT(mode)),
    CALL(fchmodat, INT(dfd), STRING(path), INT(mode)),
    NEW_CALL(452, fchmodat2, INT(dfd), STRING(path), INT(mode), INT(flags)),
    CALL(chown, STRING(path), INT(owner), INT(group)),
    CALL(lchown, STRING(path), INT(owner), INT(group)),
    CALL(fchown, INT(fd), INT(owner), INT(group)),
    CALL(fchownat, INT(dfd), STRING(path), INT(owner), INT(group), INT(flags)),
    CALL(umask, INT(mask)),
    CALL(utime, STRING(filename), IN(buf, struct utimbuf, OPTIONAL)),
    CALL(utimes, STRING(filename), IN(tvp, struct timeval[2], OPTIONAL)),
    CALL(futimesat, INT(dfd), STRING(filename, OPTIONAL), IN(tvp, struct timeval[2], OPTIONAL)),
    CALL(utimensat, INT(dfd), STRING(filename, OPTIONAL), POINTER(times, shape_file_times, .flags = OPTIONAL), INT(flags)),
    NEW_CALL(468, file_getattr, INT(dfd), STRING(filename, OPTIONAL), OUT_ARRAY(ufattr, char, 4), LONG(usize), INT(at_flags)),
    NEW_CALL(469, file_setattr, INT(dfd), STRING(filename, OPTIONAL), OPAQUE(ufattr, 4), LONG(usize), INT(at_flags)),

    // Names
    CALL(getcwd, OUT_RESULT(buf, char, 2), LONG(size)),
    CALL(chdir, STRING(path)), CALL(fchdir, INT(fd)), CALL(chroot, STRING(path)),
    CALL(getdents, INT(fd), OUT_RESULT(dirp, char, 3), INT(count)),
    CALL(getdents64, INT(fd), OUT_RESULT(dirp, char, 3), INT(count)),
    CALL(mkdir, STRING(pathname), INT(mode)),
    CALL(mkdirat, INT(dfd), STRING(pathname), INT(mode)),
    CALL(mknod, STRING(pathname), INT(mode), INT(dev)),
    CALL(mknodat, INT(dfd), STRING(pathname), INT(mode), INT(dev)),
    CALL(rmdir, STRING(pathname)),
    CALL(unlink, STRING(pathname)),
    CALL(unlinkat, INT(dfd), STRING(pathname), INT(flags)),
    CALL(rename, STRING(oldpath), STRING(newpath)),
    CALL(renameat, INT(olddfd), STRING(oldpath), INT(newdfd), STRING(newpath)),
    CALL(renameat2, INT(olddfd), STRING(oldpath), INT(newdfd), STRING(newpath), INT(flags)),
    CALL(link, STRING(oldpath), STRING(newpath)),
    CALL(linkat, INT(olddfd), STRING(oldpath), INT(newdfd), STRING(newpath), INT(flags)),
    CALL(symlink, STRING(oldpath), STRING(newpath)),
    CALL(symlinkat, STRING(oldpath), INT(newdfd), STRING(newpath)),
    CALL(readlink, STRING(path), OUT_RESULT(buf, char, 3), INT(bufsiz)),
    CALL(readlinkat, INT(dfd), STRING(path), OUT_RESULT(buf, char, 4), INT(bufsiz)),

    // Extended attributes
    CALL(setxattr, STRING(path), STRING(name), IN_ARRAY(value, char, 4), LONG(size), INT(flags)),
    CALL(lsetxattr, STRING(path), STRING(name), IN_ARRAY(value, char, 4), LONG(size), INT(flags)),
    CALL(fsetxattr, INT(fd), STRING(name), IN_ARRAY(value, char, 4), LONG(size), INT(flags)),
    CALL(getxattr, STRING(path), STRING(name), OUT_RESULT(value, char, 4), LONG(size)),
    CALL(lgetxattr, STRING(path), STRING(name), OUT_RESULT(value, char, 4), LONG(size)),
    CALL(fgetxattr, INT(fd), STRING(name), OUT_RESULT(value, char, 4), LONG(size)),
    CALL(listxattr, STRING(path), OUT_RESULT(list, char, 3), LONG(size)),
    CALL(llistxattr, STRING(path), OUT_RESULT(list, char, 3), LONG(size)),
    CALL(flistxattr, INT(fd), OUT_RESULT(list, char, 3), LONG(size)),
    CALL(removexattr, STRING(path), STRING(name)),
    CALL(lremovexattr, STRING(path), STRING(name)),
    CALL(fremovexattr, INT(fd), STRING(name)),
    NEW_CALL(463, setxattrat, INT(dfd), STRING(path, OPTIONAL), INT(at_flags), STRING(name),
             POINTER(args, shape_attribute_value_in), LONG(size)),
    NEW_CALL(464, getxattrat, INT(dfd), STRING(path, OPTIONAL), INT(at_flags), STRING(name),
             POINTER(args, shape_attribute_value_out), LONG(size)),
    NEW_CALL(465, listxattrat, INT(dfd), STRING(path, OPTIONAL), INT(at_flags), OUT_RESULT(list, char, 5), LONG(size)),
    NEW_CALL(466, removexattrat, INT(dfd), STRING(path, OPTIONAL), INT(at_flags), STRING(name)),

    // Waiting
    CALL(poll, POINTER(ufds, shape_poll_entries), INT(nfds), INT(timeout)),
    CALL(ppoll, POINTER(ufds, shape_poll_entries), INT(nfds), IN(tsp, struct timespec, OPTIONAL), SIGNAL_MASK),
    CALL(select, INT(n), DESCRIPTOR_SET(readfds), DESCRIPTOR_SET(writefds), DESCRIPTOR_SET(exceptfds),
         IN(timeout, struct timeval, OPTIONAL)),
    CALL(pselect6, INT(n), DESCRIPTOR_SET(readfds), DESCRIPTOR_SET(writefds), DESCRIPTOR_SET(exceptfds),
         IN(timeout, struct timespec, OPTIONAL), POINTER(sig, shape_select_mask, .flags = OPTIONAL)),
    CALL(epoll_create, INT(size)), CALL(epoll_create1, INT(flags)),
    CALL(epoll_ctl, INT(epfd), INT(op), INT(fd), SOMETIMES(event, 8, shape_epoll_event)),
    CALL(epoll_wait, INT(epfd), OUT_RESULT(events, struct epoll_event, 3), INT(maxevents), INT(timeout)),
    CALL(epoll_pwait, INT(epfd), OUT_RESULT(events, struct epoll_event, 3), INT(maxevents), INT(timeout), SIGNAL_MASK),
    CALL(epoll_pwait2, INT(epfd), OUT_RESULT(events, struct epoll_event, 3), INT(maxevents),
         IN(timeout, struct timespec, OPTIONAL), SIGNAL_MASK),
    CALL(eventfd, INT(count)), CALL(eventfd2, INT(count), INT(flags)),
    CALL(inotify_init), CALL(inotify_init1, INT(flag)),
    CALL(inotify_add_watch, INT(fd), STRING(path), INT(mask)),
    CALL(inotify_rm_watch, INT(fd), INT(wd)),
    CALL(fanotify_init, INT(flags), INT(event_f_flags)),
    CALL(fanotify_mark, INT(fanotify_fd), INT(flags), LONG(mask), INT(dfd), STRING(pathname, OPTIONAL)),

    // Asynchronous transfers
    CALL(io_setup, INT(nr_events), IN_OUT(ctxp, aio_context_t)),
    CALL(io_destroy, LONG(ctx)),
    CALL(io_submit, LONG(ctx_id), LONG(nr), POINTER(iocbpp, shape_submitted_blocks)),
    CALL(io_cancel, LONG(ctx_id), LONG(iocb), LONG(result)),
    CALL(io_getevents, LONG(ctx_id), LONG(min_nr), LONG(nr), EVENTS, IN(timeout, struct timespec, OPTIONAL)),
    CALL(io_pgetevents, LONG(ctx_id), LONG(min_nr), LONG(nr), EVENTS, IN(timeout, struct timespec, OPTIONAL),
         POINTER(usig, shape_select_mask, .flags = OPTIONAL)),
    CALL(io_uring_setup, INT(entries), POINTER(p, shape_ring_parameters)),
    CALL(io_uring_enter, {.name = "fd", .width = 4, .shape = shape_ring_submission, .flags = REMEMBERS}, INT(to_submit),
         INT(min_complete), INT(flags)),
    CALL(io_uring_register, INT(fd), INT(opcode), POINTER(arg, shape_ring_registration), INT(nr_args)),
    {0},
};
// clang-format on
