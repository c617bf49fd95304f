// System calls that touch no thread-local data. See runtime/core/port.h.
#include <sys/syscall.h>

#include "runtime/arch/ppc64le/assembly.h"

START_OF_FILE

FUNCTION(raw_syscall):
    mr 0,3
    mr 3,4
    mr 4,5
    mr 5,6
    mr 6,7
    mr 7,8
    mr 8,9
    sc
    bnslr
    neg 3,3
    blr

// A signal between the first two labels moves the thread to the third. The kernel restarts a call by stepping back
// onto the instruction, which is inside that window too.
FUNCTION(interruptible_syscall):
    mr 9,3
    mr 0,4
    ld 3,0(5)
    ld 4,8(5)
    ld 6,24(5)
    ld 7,32(5)
    ld 8,40(5)
    ld 5,16(5)
SYMBOL(syscall_window_start):
    lwz 9,0(9)
    cmpwi 9,0
    bne syscall_cancelled
    sc
SYMBOL(syscall_window_end):
    bnslr
    neg 3,3
    blr
SYMBOL(syscall_cancelled):
    li 3,-512
    blr

// Also copied into the guest, for its own handlers. Unwinders know these three instructions, and take the last
// doubleword to mean that the frame is at the stack pointer.
FUNCTION(arch_signal_restorer):
    addi 1,1,128
    li 0,SYS_rt_sigreturn
    sc
    .long 0,0,0
    .quad 0,-21*8
SYMBOL(signal_restorer_end):
