// build: gcc -O2 -g
// instead of: zeroing_idioms.c
// Instructions whose result does not depend on the old register (xor, subf, subfe, vcmpequ and the like with both
// operands the same, and with 0, or with -1) are applied to unwritten data.
#include <stdio.h>
#include <stdlib.h>

static int wrong;
#define RUN(text, want)                                               \
    do {                                                              \
        long r;                                                       \
        __asm__ volatile(text                                         \
                         : "=&b"(r)                                   \
                         : "b"(junk)                                  \
                         : "r9", "v0", "v1", "cr0", "xer", "memory"); \
        if (r != (want)) wrong += puts(text);                         \
    } while (0)
#define INT(text, want) RUN("ld %0,0(%1);" text, want)
#define BIT(text, want) INT("cmpdi %0,0;" text "; mfcr %0; rlwinm %0,%0,3,31,31", want)
#define VECTOR(text, want) RUN("lxvd2x 32,0,%1; lxvd2x 33,0,%1;" text "; mfvsrd %0,32", want)

int main(void)
{
    void *junk = malloc(32);
    INT("xor %0,%0,%0", 0);
    INT("subf %0,%0,%0", 0);
    INT("andc %0,%0,%0", 0);
    INT("eqv %0,%0,%0", -1);
    INT("orc %0,%0,%0", -1);
    INT("li 9,0; addic 9,9,0; subfe %0,%0,%0", -1);
    INT("li 9,1; addic 9,9,-1; subfe %0,%0,%0", 0);
    INT("andi. %0,%0,0", 0);
    INT("li 9,-1; or %0,%0,9", -1);
    INT("sldi %0,%0,32; clrldi %0,%0,32", 0);
    INT("li 9,7; rldimi %0,9,0,56; clrldi %0,%0,56", 7);
    INT("ori %0,%0,1; sldi %0,%0,63; cntlzd %0,%0", 0);
    BIT("cmpd %0,%0", 1);
    BIT("crxor 2,2,2", 0);
    BIT("creqv 2,2,2", 1);
    VECTOR("vxor 0,1,1", 0);
    VECTOR("xxlxor 32,33,33", 0);
    VECTOR("xxlandc 32,33,33", 0);
    VECTOR("xxleqv 32,33,33", -1);
    VECTOR("xxlorc 32,33,33", -1);
    VECTOR("vsububm 0,1,1", 0);
    VECTOR("vsubudm 0,1,1", 0);
    VECTOR("vcmpequb 0,1,1", -1);
    VECTOR("vcmpequd 0,1,1", -1);
    VECTOR("vcmpgtsb 0,1,1", 0);
    VECTOR("vspltisb 0,-1", -1);
    free(junk);
    printf("%d wrong\n", wrong);
    return wrong != 0;
}
