// build: gcc -O1 -g -Wl,-z,execstack -Wl,--no-warn-execstack
// Code on the stack, as GCC makes for a nested function and gfortran for an internal procedure. The same bytes of
// stack hold different code from one call to the next.
#include <stdio.h>

#include "machine_code.h"

__attribute__((noipa)) static int apply(int (*function)(void))
{
    return function();
}

__attribute__((noipa)) static int through_the_stack(int value)
{
    _Alignas(8) unsigned char code[RETURN_SIZE];
    write_return(code, value);
    flush_code(code, sizeof code);
    return apply((int (*)(void))code) + 1;
}

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 100; i++)
        sum += through_the_stack(i);
    printf("%d\n", sum);
    return sum != 5050;
}
