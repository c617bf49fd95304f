// build: gcc -O0 -g
// A signal handler points a loop at the other of two arrays, with no call in the loop to show for it.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static double front[8], back[8];
static double *volatile shown = front;
static volatile int is_swapped;

static void swap(int signal)
{
    (void)signal;
    shown = back;
    is_swapped = 1;
}

int main(void)
{
    double sum = 0;
    signal(SIGALRM, swap);
    ualarm(50000, 0);
    for (int i = 0; i < (is_swapped ? 8 : 9); i++) {
        sum += shown[i];
        while (!is_swapped) {
        }
    }
    printf("%g\n", sum);
    return 0;
}
