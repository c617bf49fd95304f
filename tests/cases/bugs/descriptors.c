// build: gcc -O0 -g
// run: --track-fds=yes
// EXPECT: {'opened', 'closed'} == {item['what'] for finding in json['findings'] for item in finding['related']}
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void pass_through(int *ends, int descriptor)
{
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.bytes = {0}};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1};
    message.msg_control = &control, message.msg_controllen = sizeof control;
    control.head = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.head), &descriptor, sizeof descriptor);
    (void)sendmsg(ends[0], &message, 0);
    (void)recvmsg(ends[1], &message, 0); // BUG: FdNotClosed
}

int main(void)
{
    int ends[2];
    int kept = open("/dev/null", O_RDONLY); // BUG: FdNotClosed
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pass_through(ends, kept);
    close(ends[0]), close(ends[1]);
    pipe(ends); // BUG: FdNotClosed
    close(ends[0]);
    int closed = dup(kept);
    close(closed);
    close(closed);                                     // BUG: FdBadClose
    write(closed, "", 1);                              // BUG: FdBadUse
    lseek(77, 0, SEEK_SET);                            // BUG: FdBadUse
    close(-1);                                         // BUG: FdBadUse
    (void)poll(&(struct pollfd){78, POLLIN, 0}, 1, 0); // BUG: FdBadUse
    (void)openat(79, "name", O_RDONLY);                // BUG: FdBadUse

    // None of these is a misuse of a descriptor that is not open.
    write(kept, "", 1);
    fcntl(80, F_GETFD);
    close(81);
    if (!fork())
        _exit(close(kept));
    wait(NULL);
    return 0;
}
