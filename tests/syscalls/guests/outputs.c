// Compares the bytes that each system call leaves defined with the bytes that the kernel really wrote. Each scenario
// runs on undefined memory that holds several fills in turn, and a byte was written if it differs from any of them.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

enum { PART = 1024,
       SIZE = 4 * PART };
static _Alignas(4096) unsigned char memory[SIZE];
// Four buffers for a scenario to use.
static void *const a = memory, *const b = memory + PART, *const c = memory + 2 * PART, *const d = memory + 3 * PART;

#define SYS(name, ...) syscall(SYS_##name, __VA_ARGS__)

static int loaded_pipe(void)
{
    int ends[2];
    return pipe(ends) || write(ends[1], "0123456789", 10) != 10 ? -1 : ends[0];
}

static int loaded_file(void)
{
    int file = memfd_create("data", 0);
    return write(file, "0123456789", 10) == 10 ? file : -1;
}

// Two datagrams of ten bytes wait on it, from a sender that has a name, with its credentials.
static int loaded_socket(void)
{
    int ends[2], yes = 1;
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    (void)bind(ends[1], &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t));
    setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &yes, sizeof yes);
    send(ends[1], "0123456789", 10, 0);
    send(ends[1], "0123456789", 10, 0);
    return ends[0];
}

static int ended_child(void)
{
    int pid = fork();
    if (!pid) _exit(3);
    return pid;
}

static void ignore(int number) { (void)number; }

static long interrupted_sleep(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    long result = SYS(nanosleep, &(struct timespec){100, 0}, a);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    return result < 0 && errno == EINTR ? 0 : -1;
}

static struct msghdr *header(struct msghdr *message, socklen_t name_room, void *data)
{
    static struct iovec vectors[2];
    struct iovec *vector = &vectors[data == d];
    *vector = (struct iovec){data, 6};
    message->msg_name = name_room ? b : NULL;
    if (name_room) message->msg_namelen = name_room;
    message->msg_iov = vector, message->msg_iovlen = 1;
    message->msg_control = NULL, message->msg_controllen = 0;
    return message;
}

static long receive_credentials(void)
{
    struct msghdr *message = header(a, 0, c);
    message->msg_control = d, message->msg_controllen = CMSG_LEN(sizeof(struct ucred));
    return recvmsg(loaded_socket(), message, 0);
}

static long receive_several(void)
{
    struct mmsghdr *messages = a;
    header(&messages[0].msg_hdr, 64, c), header(&messages[1].msg_hdr, 0, d), header(&messages[2].msg_hdr, 0, d);
    return recvmmsg(loaded_socket(), messages, 3, MSG_DONTWAIT, NULL);
}

static long poll_two(void)
{
    struct pollfd *entries = a;
    entries[0].fd = loaded_pipe(), entries[0].events = POLLIN, entries[1].fd = -1;
    return poll(entries, 2, 0);
}

static long wait_for_event(void)
{
    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, loaded_pipe(), &(struct epoll_event){.events = EPOLLIN});
    return epoll_wait(poller, a, 8, 0);
}

static long read_asynchronously(void)
{
    aio_context_t context = 0;
    struct iocb block = {.aio_lio_opcode = IOCB_CMD_PREAD, .aio_fildes = loaded_file(), .aio_buf = (long)b, .aio_nbytes = 64};
    if (SYS(io_setup, 1, &context) || SYS(io_submit, context, 1L, &(struct iocb *){&block}) != 1) return -1;
    return SYS(io_getevents, context, 1L, 4L, a, NULL);
}

static long use_semaphores(void)
{
    int id = semget(IPC_PRIVATE, 3, 0600);
    long result = semctl(id, 0, GETALL, a) | semctl(id, 0, IPC_STAT, b);
    return result | semctl(id, 0, IPC_RMID);
}

static long use_message_queue(void)
{
    int id = msgget(IPC_PRIVATE, 0600);
    long result = msgsnd(id, (long[]){1, 2}, 5, 0) | msgrcv(id, a, 100, 0, 0) | msgctl(id, IPC_STAT, b);
    return result | msgctl(id, IPC_RMID, NULL);
}

static long use_shared_memory(void)
{
    int id = shmget(IPC_PRIVATE, 4096, 0600);
    long result = shmctl(id, IPC_STAT, a);
    return result | shmctl(id, IPC_RMID, NULL);
}

static long take_pending_signal(void)
{
    unsigned long set = 1UL << (SIGUSR1 - 1);
    SYS(rt_sigprocmask, SIG_BLOCK, &set, a, 8L);
    raise(SIGUSR1);
    SYS(rt_sigpending, b, 8L);
    return SYS(rt_sigtimedwait, &set, c, NULL, 8L);
}

static long use_timer(void)
{
    long result = SYS(timer_create, CLOCK_MONOTONIC, NULL, a);
    return result ? result : SYS(timer_gettime, *(int *)a, b) | SYS(timer_delete, *(int *)a);
}

static socklen_t *length(socklen_t value) { return *(socklen_t *)d = value, d; }
static int terminal(void) { return open("/dev/ptmx", O_RDWR | O_NOCTTY); }
static long refused(long result) { return result < 0 ? 0 : -1; }

static const unsigned char fills[] = {0xa5, 0x5a, 0xc3, 0x3c};
static unsigned char is_written[SIZE], undefined[SIZE];
static size_t round_number;

static void start(void)
{
    round_number = 0;
    memset(is_written, 0, SIZE);
}

static void fill(void)
{
    memset(memory, fills[round_number], SIZE);
    VALGRIND_MAKE_MEM_UNDEFINED(memory, SIZE);
}

static void finish_round(const char *name, long result)
{
    const char *error = strerror(errno);
    close_range(3, ~0U, 0);
    if (VALGRIND_GET_VBITS(memory, undefined, SIZE) != 1) abort();
    VALGRIND_MAKE_MEM_DEFINED(memory, SIZE);
    for (int i = 0; i < SIZE; i++) is_written[i] |= memory[i] != fills[round_number];
    if (++round_number < sizeof fills) return;

    int i = 0;
    while (i < SIZE && is_written[i] == !undefined[i]) i++;
    if (i < SIZE)
        printf("wrong %s: %c[%d] is %s\n", name, 'a' + i / PART, i % PART,
               is_written[i] ? "written and undefined" : "defined and not written");
    else if (result < 0)
        printf("skipped %s: %s\n", name, error);
    else
        printf("right %s\n", name);
}

#define SCENARIO(...) \
    for (start(); round_number < sizeof fills; finish_round(#__VA_ARGS__, (__VA_ARGS__))) fill()

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    SCENARIO(read(loaded_pipe(), a, 100));
    SCENARIO(refused(read(-1, a, 100)));
    SCENARIO(pread(loaded_file(), a, 100, 3));
    SCENARIO(readv(loaded_pipe(), (struct iovec[]){{a, 3}, {b, 0}, {c, 100}, {d, 100}}, 4));
    SCENARIO(preadv2(loaded_file(), (struct iovec[]){{a, 3}, {b, 100}}, 2, 1, 0));
    SCENARIO(vmsplice(loaded_pipe(), &(struct iovec){a, 100}, 1, 0));
    SCENARIO(process_vm_readv(getpid(), &(struct iovec){a, 100}, 1, &(struct iovec){"0123", 4}, 1, 0));
    SCENARIO(process_vm_writev(getpid(), &(struct iovec){"0123", 4}, 1, &(struct iovec){a, 100}, 1, 0));
    SCENARIO(read_asynchronously());
    SCENARIO(pipe2(a, 0));
    SCENARIO(socketpair(AF_UNIX, SOCK_STREAM, 0, a));
    SCENARIO(SYS(fstat, 1, a) | SYS(newfstatat, AT_FDCWD, "/", b, 0) | SYS(statx, AT_FDCWD, "/", 0, STATX_BASIC_STATS, c));
    SCENARIO(refused(SYS(newfstatat, AT_FDCWD, "/no/such/file", a, 0)));
    SCENARIO(SYS(statfs, "/", a));
    SCENARIO(SYS(getcwd, a, 1000L));
    SCENARIO(readlink("/proc/self/exe", a, 1000) | readlink("/proc/self/cwd", b, 1));
    SCENARIO(poll_two());
    SCENARIO(wait_for_event());
    SCENARIO(fcntl(loaded_socket(), F_GETOWN_EX, a));
    SCENARIO(ioctl(loaded_pipe(), FIONREAD, a));
    SCENARIO(ioctl(terminal(), TCGETS, a) | ioctl(terminal(), TIOCGWINSZ, b) | ioctl(terminal(), TIOCGPTN, c));
    SCENARIO(ioctl(open(".", O_RDONLY), FS_IOC_GETFLAGS, a));
    SCENARIO(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCGIFCONF, &(struct ifconf){PART, {a}}));
    SCENARIO(recvfrom(loaded_socket(), a, 100, 0, b, length(100)));
    SCENARIO(recvfrom(loaded_socket(), a, 4, MSG_TRUNC, b, length(3)));
    SCENARIO(recvmsg(loaded_socket(), header(a, 64, c), 0));
    SCENARIO(recvmsg(loaded_socket(), header(a, 3, c), MSG_TRUNC));
    SCENARIO(receive_credentials());
    SCENARIO(receive_several());
    SCENARIO(getpeername(loaded_socket(), a, length(100)));
    SCENARIO(getsockopt(loaded_socket(), SOL_SOCKET, SO_TYPE, a, length(100)));
    SCENARIO(wait4(ended_child(), a, 0, b));
    SCENARIO(waitid(P_PID, ended_child(), a, WEXITED));
    SCENARIO(SYS(nanosleep, &(struct timespec){0, 1}, a));
    SCENARIO(interrupted_sleep());
    SCENARIO(SYS(rt_sigaction, SIGUSR2, NULL, a, 8L) | sigaltstack(NULL, b));
    SCENARIO(take_pending_signal());
    SCENARIO(use_timer());
    SCENARIO(timerfd_gettime(timerfd_create(CLOCK_MONOTONIC, 0), a) | getitimer(ITIMER_REAL, b));
    SCENARIO(SYS(clock_gettime, CLOCK_MONOTONIC, a) | SYS(gettimeofday, b, c) | SYS(time, d));
    SCENARIO(SYS(uname, a) | SYS(sysinfo, b) | SYS(times, c) | SYS(getrusage, RUSAGE_SELF, d));
    SCENARIO(SYS(getrandom, a, 7L, 0) | SYS(getcpu, b, c, NULL));
    SCENARIO(SYS(prlimit64, 0, RLIMIT_NOFILE, NULL, a) | SYS(getrlimit, RLIMIT_STACK, b));
    SCENARIO(SYS(getresuid, a, b, c) | SYS(getgroups, 200, d));
    SCENARIO(SYS(sched_getaffinity, 0, PART, a) | SYS(sched_getparam, 0, b) | SYS(sched_getattr, 0, c, 48, 0));
    SCENARIO(SYS(get_mempolicy, a, b, 1025L, NULL, 0L));
    SCENARIO(SYS(capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, a));
    SCENARIO(prctl(PR_GET_NAME, a) | prctl(PR_GET_PDEATHSIG, b));
    SCENARIO(SYS(get_robust_list, 0, a, b));
    SCENARIO(mincore(memory, 1, b));
    SCENARIO(use_semaphores());
    SCENARIO(use_message_queue());
    SCENARIO(use_shared_memory());
    return 0;
}
