// Saves and restores the vector and floating-point registers, in a struct extended_state at r3.
#include "runtime/arch/ppc64le/assembly.h"

#define VSCR 1024
#define FPSCR 1040
#define VRSAVE 1048
#define SPR_VRSAVE 256

START_OF_FILE

.macro each_register instruction
    .set number, 0
    .rept 32
    \instruction number,3,4
    addi 4,4,16
    .set number, number + 1
    .endr
.endm

// Leaves the floating-point control bits as C expects them.
FUNCTION(extended_state_save):
    li 4,0
    each_register stxvd2x
    each_register stvx
    mfvscr 0
    stvx 0,3,4
    mffs 0
    stfd 0,FPSCR(3)
    mfspr 4,SPR_VRSAVE
    stw 4,VRSAVE(3)
    xxlxor 0,0,0
    mtfsf 0xff,0,1,0
    blr

FUNCTION(extended_state_restore):
    lwz 4,VRSAVE(3)
    mtspr SPR_VRSAVE,4
    lfd 0,FPSCR(3)
    mtfsf 0xff,0,1,0
    li 4,VSCR
    lvx 0,3,4
    mtvscr 0
    li 4,0
    each_register lxvd2x
    each_register lvx
    blr
