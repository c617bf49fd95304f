// build: gcc -O1 -g
// run: --tool=callgrind
// A timer interrupts a loop, on an alternate stack. The handler is a root, and the loop's cost is its own.
// EXPECT: calls('on_timer')[0] == callees('on_timer')['tick'][0] >= 20
// EXPECT: callees('spin') == {} and inclusive('spin', 'Ir') == own('spin', 'Ir')
// EXPECT: callees('main')['after'] == [1]
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static volatile int ticks;

__attribute__((noipa)) static void tick(void) { ticks++; }
__attribute__((noipa)) static void on_timer(int number)
{
    (void)number;
    tick();
}
__attribute__((noipa)) static void spin(void)
{
    while (ticks < 20) continue;
}
__attribute__((noipa)) static void after(void) { ticks++; }

int main(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    spin();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    after();
    return 0;
}
