// build: gcc -O1 -g
// System calls that only ppc64le has: those that stand for others, and a few with numbers of their own.
#include <linux/net.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile long sink;

int main(void)
{
    int *pair = malloc(2 * sizeof *pair), *unwritten = malloc(sizeof *unwritten);
    char *message = malloc(8), *received = malloc(8);
    syscall(SYS_socketcall, SYS_SOCKETPAIR, (long[]){AF_UNIX, SOCK_STREAM, 0, (long)pair});
    message[0] = 1;
    syscall(SYS_socketcall, SYS_SEND, (long[]){pair[0], (long)message, 1, 0});
    syscall(SYS_socketcall, SYS_SEND, (long[]){pair[0], (long)message, 2, 0}); // BUG: SyscallParam
    send(pair[0], message, 3, 0);                                              // BUG: SyscallParam
    syscall(SYS_socketcall, SYS_RECV, (long[]){pair[1], (long)received, 1, 0});
    recv(pair[1], received + 1, 1, 0);
    if (received[0] != 1 || received[1] != 1)
        abort();
    if (received[2]) // BUG: UninitCondition
        sink++;

    struct rlimit *limit = malloc(sizeof *limit);
    syscall(SYS_ugetrlimit, RLIMIT_NOFILE, limit);
    if (!limit->rlim_cur)
        abort();
    // The flags are the fourth argument of ipc(). With no size, it creates nothing.
    (void)shmget(IPC_PRIVATE, 0, *(volatile int *)unwritten & 0700); // BUG: SyscallParam
    free(pair), free(unwritten), free(message), free(received), free(limit);
    return 0;
}
