// The system calls that only ppc64le has, for runtime/tools/memcheck/syscalls/table.c.
#pragma once

#include <linux/net.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

// socketcall(call, arguments) stands for one of these.
static SHAPE(shape_socket_call)
{
    static const uint16_t numbers[] = {
        [SYS_SOCKET] = SYS_socket,
        [SYS_BIND] = SYS_bind,
        [SYS_CONNECT] = SYS_connect,
        [SYS_LISTEN] = SYS_listen,
        [SYS_ACCEPT] = SYS_accept,
        [SYS_GETSOCKNAME] = SYS_getsockname,
        [SYS_GETPEERNAME] = SYS_getpeername,
        [SYS_SOCKETPAIR] = SYS_socketpair,
        [SYS_SEND] = SYS_send,
        [SYS_RECV] = SYS_recv,
        [SYS_SENDTO] = SYS_sendto,
        [SYS_RECVFROM] = SYS_recvfrom,
        [SYS_SHUTDOWN] = SYS_shutdown,
        [SYS_SETSOCKOPT] = SYS_setsockopt,
        [SYS_GETSOCKOPT] = SYS_getsockopt,
        [SYS_SENDMSG] = SYS_sendmsg,
        [SYS_RECVMSG] = SYS_recvmsg,
        [SYS_ACCEPT4] = SYS_accept4,
        [SYS_RECVMMSG] = SYS_recvmmsg,
        [SYS_SENDMMSG] = SYS_sendmmsg,
    };
    uint64_t call = visit_count(visit, 1);
    if (call && call < COUNT_OF(numbers))
        visit_call_in_memory(visit, numbers[call], value);
}

// clang-format off
static const struct syscall_row arch_rows[] = {
    SAME_CALL(_newselect, select),
    SAME_CALL(ugetrlimit, getrlimit),
    CALL(_llseek, INT(fd), LONG(offset_high), LONG(offset_low), OUT(result, int64_t), INT(whence)),
    CALL(sync_file_range2, INT(fd), INT(flags), LONG(offset), LONG(nbytes)),
    CALL(statfs64, STRING(path), LONG(size), OUT_ARRAY(buf, char, 2)),
    CALL(fstatfs64, INT(fd), LONG(size), OUT_ARRAY(buf, char, 2)),
    CALL(waitpid, INT(pid), OUT(status, int, OPTIONAL | IF_POSITIVE), INT(options)),
    CALL(nice, INT(inc)),
    CALL(stime, IN(t, int64_t)),
    CALL(umount, STRING(path)),
    CALL(sgetmask),
    CALL(ssetmask, INT(newmask)),
    SOCKET_CALL(send, INT(s), IN_ARRAY(msg, char, 3), LONG(len), INT(flags)),
    SOCKET_CALL(recv, INT(s), OUT_RESULT(buf, char, 3, OPTIONAL), LONG(len), INT(flags)),
    CALL(socketcall, INT(call), POINTER(args, shape_socket_call, .flags = REMEMBERS)),
    CALL(subpage_prot, LONG(addr), LONG(len), LONG(map)),
    CALL(pciconfig_read, LONG(bus), LONG(dfn), LONG(off), LONG(len), OUT_ARRAY(buf, char, 4)),
    CALL(pciconfig_write, LONG(bus), LONG(dfn), LONG(off), LONG(len), IN_ARRAY(buf, char, 4)),
    CALL(pciconfig_iobase, LONG(which), LONG(bus), LONG(devfn)),
    CALL(rtas, LONG(uargs)),
    CALL(spu_create, STRING(name), INT(flags), INT(mode), INT(neighbor_fd)),
    CALL(spu_run, INT(fd), IN_OUT(npc, uint32_t), OUT(event, uint32_t, OPTIONAL)),
    // arch_read_syscall() turns this into the call that it stands for, if there is one.
    CALL(ipc, INT(call)),
    // These have nothing behind them in a 64-bit process, or the runtime refuses them.
    CALL(break), CALL(oldstat), CALL(oldfstat), CALL(oldlstat), CALL(stty), CALL(gtty), CALL(ftime), CALL(prof),
    CALL(lock), CALL(mpx), CALL(ulimit), CALL(oldolduname), CALL(olduname), CALL(profil), CALL(idle), CALL(vm86),
    CALL(bdflush), CALL(multiplexer), CALL(readdir), CALL(signal), CALL(sigaction), CALL(sigsuspend), CALL(sigpending),
    CALL(sigprocmask), CALL(sigreturn), CALL(swapcontext), CALL(switch_endian), CALL(sys_debug_setcontext),
    CALL(ioperm), CALL(iopl), CALL(modify_ldt),
    {0},
};
// clang-format on
