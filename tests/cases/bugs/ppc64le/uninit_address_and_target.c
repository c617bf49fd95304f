// build: gcc -O1 -g
// instead of: uninit_address_and_target.c
// Unwritten values serve as an index, a jump target and a loop count. Each is reported where it is used, and once.
#include <stdlib.h>
#include <valgrind/memcheck.h>

static int table[4];
static void callee(void) {}

static long undefined(long value)
{
    VALGRIND_MAKE_MEM_UNDEFINED(&value, sizeof value);
    return value;
}

#define INDEX() __asm__ volatile("lwax %0,%2,%1"           \
                                 : "=&r"(sum), "+r"(index) \
                                 : "b"(table))
#define COUNT() __asm__ volatile("mtctr %0; 1: bdnz 1b" \
                                 :                      \
                                 : "r"(count)           \
                                 : "ctr")

int main(void)
{
    long index = undefined(8), count = undefined(3), sum;
    INDEX(); // BUG: UninitValue
    INDEX();
    ((void (*)(void))undefined((long)callee))(); // BUG: UninitValue
    COUNT();                                     // BUG: UninitCondition
    return sum;
}
