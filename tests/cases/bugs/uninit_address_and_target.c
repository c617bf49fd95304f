// build: gcc -O1 -g
// Unwritten values serve as an index, a jump target and a repeat count. Each is reported where it is used, and once.
#include <stdlib.h>
#include <valgrind/memcheck.h>

static int table[4];
static void callee(void) {}

static long undefined(long value)
{
    VALGRIND_MAKE_MEM_UNDEFINED(&value, sizeof value);
    return value;
}

int main(void)
{
    long index = undefined(2), count = undefined(3), sum;
    char buffer[8], *to = buffer;
    __asm__ volatile("movslq (%2,%1,4), %0" // BUG: UninitValue
                     : "=&r"(sum), "+r"(index)
                     : "r"(table));
    __asm__ volatile("movslq (%2,%1,4), %0"
                     : "=&r"(sum), "+r"(index)
                     : "r"(table));
    ((void (*)(void))undefined((long)callee))(); // BUG: UninitValue
    __asm__ volatile("rep stosb"                 // BUG: UninitCondition
                     : "+D"(to), "+c"(count)
                     : "a"(0)
                     : "memory");
    return sum;
}
