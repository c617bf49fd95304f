// Compares the bytes that each system call leaves defined with the bytes that the kernel really wrote. Each scenario
// runs on undefined memory that holds several fills in turn, and a byte was written if it differs from any of them.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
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

// Runs one entry on a new ring, and returns its result. `offered`, if not null, is put in a ring of buffers.
static long use_ring(struct io_uring_sqe entry, void *offered)
{
    static _Alignas(65536) struct io_uring_buf_ring buffers;
    struct io_uring_params p = {0};
    int ring = SYS(io_uring_setup, 4, &p);
    if (ring < 0) return -1;
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entries = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    if (offered) {
        SYS(io_uring_register, ring, IORING_REGISTER_PBUF_RING, &(struct io_uring_buf_reg){(long)&buffers, 1}, 1);
        buffers.bufs[0].addr = (long)offered, buffers.bufs[0].len = 7, buffers.tail = 1;
    }
    entries[2] = entry;
    *(unsigned *)(queue + p.sq_off.array) = 2, *(unsigned *)(queue + p.sq_off.tail) = 1;
    SYS(io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L);
    long result = ((struct io_uring_cqe *)(queue + p.cq_off.cqes))->res;
    munmap(queue, 4096), munmap(entries, 4096);
    return errno = -result, result;
}

#define RING(operation, ...) use_ring((struct io_uring_sqe){IORING_OP_##operation, __VA_ARGS__}, NULL)
#define BPF(command, ...)                      \
    ({                                         \
        static union bpf_attr attr;            \
        memset(&attr, 0, sizeof attr);         \
        __VA_ARGS__;                           \
        SYS(bpf, command, &attr, sizeof attr); \
    })

static long use_bpf_map(int type)
{
    int map = BPF(BPF_MAP_CREATE, attr.map_type = type, attr.key_size = 4, attr.value_size = 5, attr.max_entries = 2);
    if (map < 0) return -1;
    return BPF(BPF_MAP_LOOKUP_ELEM, attr.map_fd = map, attr.key = (long)&(int){1}, attr.value = (long)a) |
           BPF(BPF_MAP_GET_NEXT_KEY, attr.map_fd = map, attr.next_key = (long)b) |
           BPF(BPF_MAP_LOOKUP_BATCH, attr.batch.map_fd = map, attr.batch.count = 1, attr.batch.keys = (long)c,
               attr.batch.out_batch = (long)c + 16, attr.batch.values = (long)d);
}

static long use_bpf_program(void)
{
    static const struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K, .imm = 14}, {BPF_JMP | BPF_EXIT}};
    static char packet[20];
    int program = BPF(BPF_PROG_LOAD, attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, attr.insns = (long)code, attr.insn_cnt = 2,
                      attr.license = (long)"GPL", attr.log_level = 1, attr.log_size = PART, attr.log_buf = (long)a);
    struct bpf_prog_info info = {.xlated_prog_len = PART, .xlated_prog_insns = (long)b};
    if (program < 0) return -1;
    return BPF(BPF_OBJ_GET_INFO_BY_FD, attr.info.bpf_fd = program, attr.info.info_len = sizeof info, attr.info.info = (long)&info) |
           BPF(BPF_PROG_TEST_RUN, attr.test.prog_fd = program, attr.test.data_in = (long)packet,
               attr.test.data_size_in = sizeof packet, attr.test.data_out = (long)c);
}

// The calls that this machine's headers may not know.
enum { SYS_CACHESTAT = 451,
       SYS_STATMOUNT = 457,
       SYS_LISTMOUNT,
       SYS_LSM_GET_SELF_ATTR,
       SYS_LSM_LIST_MODULES = 461,
       SYS_SETXATTRAT = 463,
       SYS_GETXATTRAT,
       SYS_LISTXATTRAT,
       SYS_FILE_GETATTR = 468,
       SYS_LISTNS = 470 };

static long describe_mount(void)
{
    uint64_t request[4] = {32, -1UL};
    if (SYS(LISTMOUNT, request, a, 3L, 0) < 1) return -1;
    request[1] = *(uint64_t *)a, request[2] = 0x3f;
    return SYS(STATMOUNT, request, b, 2L * PART, 0);
}

static long use_attribute(void)
{
    int file = loaded_file();
    return SYS(SETXATTRAT, file, "", AT_EMPTY_PATH, "user.colour", (long[]){(long)"red", 3}, 16L) |
           SYS(GETXATTRAT, file, "", AT_EMPTY_PATH, "user.colour", (long[]){(long)a, 100}, 16L) |
           SYS(LISTXATTRAT, file, "", AT_EMPTY_PATH, b, 100L);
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
        printf("refused %s: %s\n", name, error);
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
    SCENARIO(RING(READ, .fd = loaded_file(), .addr = (long)a, .len = 10));
    SCENARIO(RING(READV, .fd = loaded_file(), .addr = (long)(struct iovec[]){{a, 3}, {b, 7}}, .len = 2));
    SCENARIO(RING(RECVMSG, .fd = loaded_socket(), .addr = (long)header(a, 3, c)));
    SCENARIO(RING(STATX, .fd = AT_FDCWD, .addr = (long)"/", .addr2 = (long)a));
    SCENARIO(use_ring((struct io_uring_sqe){IORING_OP_RECV, IOSQE_BUFFER_SELECT, .fd = loaded_socket()}, a));
    SCENARIO(use_bpf_map(BPF_MAP_TYPE_ARRAY));
    SCENARIO(use_bpf_map(BPF_MAP_TYPE_PERCPU_ARRAY));
    SCENARIO(use_bpf_program());
    SCENARIO(SYS(CACHESTAT, loaded_file(), (long[]){0, 0}, a, 0));
    SCENARIO(describe_mount());
    SCENARIO(use_attribute());
    SCENARIO(SYS(LSM_LIST_MODULES, a, length(PART), 0));
    SCENARIO(SYS(LSM_GET_SELF_ATTR, 100, a, length(PART), 0));
    SCENARIO(SYS(FILE_GETATTR, AT_FDCWD, ".", a, 32L, 0));
    SCENARIO(SYS(LISTNS, (long[4]){32}, a, 100L, 0));
    return 0;
}
