// Hands the kernel bad arguments, and arguments whose unused parts are undefined. A comment gives the finding that
// its line must have; every other line must have none.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define FRESH(type, name) type *name = malloc(sizeof(type))

static int null, sockets[2];
static long *junk;
static char *half, *freed; // `half` has 8 bytes, of which 4 are set

static void values(void)
{
    lseek(null, *junk, SEEK_SET); // lseek(offset) contains uninitialised
    *(int *)half = null;
    syscall(SYS_fsync, *(long *)half);
    syscall(SYS_openat, AT_FDCWD, "/no/such/file", O_RDONLY, *junk);
    syscall(SYS_openat, AT_FDCWD, "/no/such/file", O_CREAT, *junk); // openat(mode) contains uninitialised
    syscall(SYS_fcntl, null, F_GETFD, *junk);
    syscall(SYS_fcntl, null, F_SETFD, *junk); // fcntl(arg) contains uninitialised
    syscall(SYS_futex, freed, FUTEX_WAKE_PRIVATE, 1, *junk, *junk, *junk);
    syscall(SYS_prctl, PR_GET_DUMPABLE, *junk, *junk, *junk, *junk);
    syscall(SYS_ioctl, null, FIOCLEX, *junk);
    syscall(SYS_sendto, sockets[0], "x", 1L, 0, NULL, *junk);
}

static void buffers(void)
{
    write(null, half, 4);
    write(null, half, 5); // write(buf) points to uninitialised
    write(null, freed, 0);
    write(null, freed, 1);                       // write(buf) points to unaddressable
    (void)read(null, half, 9);                   // read(buf) points to unaddressable
    (void)read(null, NULL, 1);                   // read(buf) points to unaddressable
    (void)access(memcpy(half, "/abc", 4), F_OK); // access(pathname) points to uninitialised
    writev(null, (struct iovec[]){{half, 4}, {(void *)*junk, 0}}, 2);
    writev(null, (struct iovec[]){{half, 4}, {half, 8}}, 2);           // writev(vector[1]) points to uninitialised
    readv(null, (struct iovec[]){{freed, 4}}, 1);                      // readv(vector[0]) points to unaddressable
    execve("/no/such/file", (char *[]){"name", freed, NULL}, environ); // execve(argv[1]) points to unaddressable
}

static void structures(void)
{
    FRESH(struct flock, lock);
    lock->l_type = F_UNLCK, lock->l_whence = SEEK_SET, lock->l_start = 0;
    fcntl(null, F_SETLK, lock); // fcntl(lock.l_len) points to uninitialised
    lock->l_len = 0;
    fcntl(null, F_SETLK, lock);

    FRESH(struct pollfd, entry);
    entry->fd = -1;
    poll(entry, 1, 0);
    entry->fd = null;
    poll(entry, 1, 0); // poll(ufds.events) points to uninitialised

    FRESH(struct epoll_event, event);
    epoll_ctl(-1, EPOLL_CTL_DEL, null, event);
    epoll_ctl(-1, EPOLL_CTL_ADD, null, event); // epoll_ctl(event) points to uninitialised
    event->events = EPOLLIN;
    epoll_ctl(-1, EPOLL_CTL_ADD, null, event);

    FRESH(struct sigaction, action);
    action->sa_handler = SIG_IGN, action->sa_flags = 0;
    sigaction(SIGUSR1, action, NULL); // rt_sigaction(act->sa_mask) points to uninitialised
    sigemptyset(&action->sa_mask);
    sigaction(SIGUSR1, action, NULL);

    FRESH(stack_t, stack);
    stack->ss_flags = SS_DISABLE;
    sigaltstack(stack, NULL);

    struct timespec *times = malloc(2 * sizeof *times);
    times[0].tv_nsec = times[1].tv_nsec = UTIME_OMIT;
    futimens(null, times);
}

// The descriptors are not sockets, so nothing is ever connected.
static void addresses(void)
{
    FRESH(struct sockaddr_in, internet);
    internet->sin_family = AF_INET, internet->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    (void)bind(null, internet, sizeof *internet); // socketcall.bind(my_addr.sin_port) points to uninitialised
    internet->sin_port = 0;
    (void)bind(null, internet, sizeof *internet);

    FRESH(struct sockaddr_un, local);
    local->sun_family = AF_UNIX;
    strcpy(local->sun_path, "name");
    (void)connect(null, local, sizeof *local);
    local->sun_path[0] = 0;
    (void)connect(null, local, sizeof *local); // socketcall.connect(serv_addr.sun_path) points to uninitialised
}

static void messages(void)
{
    FRESH(struct msghdr, message);
    struct cmsghdr *control = malloc(CMSG_SPACE(sizeof null));
    control->cmsg_len = CMSG_LEN(sizeof null), control->cmsg_level = SOL_SOCKET, control->cmsg_type = SCM_RIGHTS;
    message->msg_name = NULL, message->msg_iov = &(struct iovec){half, 4}, message->msg_iovlen = 1;
    message->msg_control = control, message->msg_controllen = CMSG_SPACE(sizeof null);
    sendmsg(null, message, 0); // sendmsg(msg.msg_control) points to uninitialised
    memcpy(CMSG_DATA(control), &null, sizeof null);
    sendmsg(sockets[0], message, 0);
    message->msg_iov->iov_len = 8;
    sendmsg(sockets[0], message, 0); // sendmsg(msg.msg_iov[0]) points to uninitialised
    send(sockets[0], half, 8, 0);    // socketcall.sendto(msg) points to uninitialised
}

static void ioctls(void)
{
    ioctl(null, _IOW('Z', 1, int), half);
    ioctl(null, _IOW('Z', 1, int), 5L);
    ioctl(null, _IOW('Z', 1, long), half); // ioctl(generic) points to uninitialised
    ioctl(null, _IOWR('Z', 1, long), half);
    ioctl(null, _IOWR('Z', 1, long), junk);   // ioctl(generic) points to uninitialised
    ioctl(null, _IOR('Z', 1, char[9]), half); // ioctl(generic) points to unaddressable
    ioctl(null, FIONBIO, junk);               // ioctl(FIONBIO) points to uninitialised
}

static void dropped_pages(void)
{
    long *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = *junk;
    madvise(page, 1, MADV_WILLNEED);
    write(null, page, 8); // write(buf) points to uninitialised
    madvise(page, 1, MADV_DONTNEED);
    write(null, page, 8);
}

static void rings(void)
{
    struct io_uring_params p = {0};
    int ring = syscall(SYS_io_uring_setup, 2, &p);
    if (ring < 0) return (void)puts("no io_uring");
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    for (int size = 4; size <= 8; size += 4) {
        *entry = (struct io_uring_sqe){IORING_OP_WRITE, .fd = null, .addr = (long)half, .len = size};
        ++*(unsigned *)(queue + p.sq_off.tail);
        if (size == 4) syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0L);
    }
    syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0L); // io_uring_enter(sqe.addr) points to uninitialised
}

int main(void)
{
    null = open("/dev/null", O_RDWR);
    socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets);
    junk = malloc(sizeof *junk), half = malloc(8), freed = strdup("gone");
    free(freed);
    values(), buffers(), structures(), addresses(), messages(), ioctls(), dropped_pages();
    memcpy(half, junk, 8), memset(half, 0, 4), rings();
    return 0;
}
