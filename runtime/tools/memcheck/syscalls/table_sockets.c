// The calls on sockets.
#include <time.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"

// clang-format off
#define ADDRESS(label, ...) POINTER(label, shape_socket_address, .flags = FLAGS(__VA_ARGS__))
#define LENGTH(label, bytes) SOMETIMES(label, bytes, shape_address_length)

const struct syscall_row socket_rows[] = {
    CALL(socket, INT(domain), INT(type), INT(protocol)),
    SOCKET_CALL(socketpair, INT(d), INT(type), INT(protocol), OUT(sv, int[2])),
    SOCKET_CALL(bind, INT(sockfd), ADDRESS(my_addr), INT(addrlen)),
    SOCKET_CALL(connect, INT(sockfd), ADDRESS(serv_addr), INT(addrlen)),
    CALL(listen, INT(s), INT(backlog)),
    CALL(shutdown, INT(s), INT(how)),
    SOCKET_CALL(accept, INT(s), OUT_WITH_LENGTH(addr, OPTIONAL), LENGTH(addrlen, 8)),
    SOCKET_CALL(accept4, INT(s), OUT_WITH_LENGTH(addr, OPTIONAL), LENGTH(addrlen, 8), INT(flags)),
    SOCKET_CALL(getsockname, INT(s), OUT_WITH_LENGTH(name), LONG(namelen)),
    SOCKET_CALL(getpeername, INT(s), OUT_WITH_LENGTH(name), LONG(namelen)),
    SOCKET_CALL(getsockopt, INT(s), INT(level), INT(optname), OUT_WITH_LENGTH(optval), LONG(optlen)),
    SOCKET_CALL(setsockopt, INT(s), INT(level), INT(optname), POINTER(optval, shape_socket_option, .flags = OPTIONAL),
                INT(optlen)),
    SOCKET_CALL(sendto, INT(s), IN_ARRAY(msg, char, 3), LONG(len), INT(flags), ADDRESS(to, OPTIONAL), LENGTH(tolen, 4)),
    SOCKET_CALL(recvfrom, INT(s), OUT_RESULT(buf, char, 3, OPTIONAL), LONG(len), INT(flags), OUT_WITH_LENGTH(from, OPTIONAL),
                LENGTH(fromlen, 8)),
    CALL(sendmsg, INT(s), POINTER(msg, shape_message_in), INT(flags)),
    CALL(recvmsg, INT(s), POINTER(msg, shape_message_out, .flags = REMEMBERS), INT(flags)),
    CALL(sendmmsg, INT(s), POINTER(mmsg, shape_messages_in), INT(vlen), INT(flags)),
    CALL(recvmmsg, INT(s), POINTER(mmsg, shape_messages_out, .flags = REMEMBERS), INT(vlen), INT(flags),
         IN(timeout, struct timespec, OPTIONAL)),
    {0},
};
// clang-format on
