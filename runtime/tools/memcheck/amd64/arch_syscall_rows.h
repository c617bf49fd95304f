// The system calls that only amd64 has, for runtime/tools/memcheck/syscalls/table.c.
#pragma once

#include <asm/ldt.h>
#include <asm/prctl.h>
#include <sys/sem.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"

enum { SHADOW_STACK_STATUS = 0x5005 };

// clang-format off
static const struct command arch_prctl_commands[] = {
    COMMAND(ARCH_SET_FS, LONG(arg2)),
    COMMAND(ARCH_SET_GS, LONG(arg2)),
    COMMAND(ARCH_GET_FS, OUT(addr, long)),
    COMMAND(ARCH_GET_GS, OUT(addr, long)),
    COMMAND(ARCH_GET_XCOMP_SUPP, OUT(addr, long)),
    COMMAND(ARCH_GET_XCOMP_PERM, OUT(addr, long)),
    COMMAND(SHADOW_STACK_STATUS, OUT(addr, long)),
    {0},
};

static const struct command modify_ldt_commands[] = {
    COMMAND(0, OUT_RESULT(ptr, char, 3), LONG(bytecount)),
    COMMAND(1, OPAQUE(ptr, 3), LONG(bytecount)),
    COMMAND(2, OUT_RESULT(ptr, char, 3), LONG(bytecount)),
    COMMAND(0x11, OPAQUE(ptr, 3), LONG(bytecount)),
    {0},
};

static const struct field user_desc_fields[] = {FIELD(struct user_desc, entry_number), {0}};

static const struct syscall_row arch_rows[] = {
    MULTIPLEXER(arch_prctl, arch_prctl_commands, 1, ~0U, INT(option)),
    MULTIPLEXER(modify_ldt, modify_ldt_commands, 1, ~0U, INT(func)),
    CALL(set_thread_area, IN_FIELDS_OUT(u_info, struct user_desc, user_desc_fields)),
    CALL(get_thread_area, IN_FIELDS_OUT(u_info, struct user_desc, user_desc_fields)),
    CALL(sync_file_range, INT(fd), LONG(offset), LONG(nbytes), INT(flags)),
    CALL(semop, INT(semid), IN_ARRAY(sops, struct sembuf, 3), INT(nsops)),
    CALL(iopl, INT(level)),
    CALL(ioperm, LONG(from), LONG(num), INT(turn_on)),
    NEW_CALL(335, uretprobe), NEW_CALL(336, uprobe),
    // These have numbers and nothing behind them.
    CALL(epoll_ctl_old), CALL(epoll_wait_old), CALL(security), CALL(vserver),
    {0},
};
// clang-format on
