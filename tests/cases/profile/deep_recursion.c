// build: gcc -O1 -g
// run: --tool=cachegrind
// Recursion 200,000 deep, left by longjmp, after a fork and a posix_spawn whose children must not add to the counts.
// EXPECT: calls('dive') == [200001] and callees('main')['after'] == [1] and calls('after') == [1]
// EXPECT: own('after', 'Ir')[0] < 10 and inclusive('dive', 'Ir')[0] < own('dive', 'Ir')[0] + 200
// EXPECT: inclusive('posix_spawn', 'Ir')[0] < 10000
#include <setjmp.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf landing;
static volatile int total;

__attribute__((noipa)) static void after(void) { total++; }

__attribute__((noipa)) static void dive(int depth)
{
    if (!depth) longjmp(landing, 1);
    dive(depth - 1);
    total++;
}

int main(void)
{
    pid_t child = fork();
    if (!child) after(), _exit(0);
    waitpid(child, NULL, 0);
    posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL});
    waitpid(child, NULL, 0);
    if (!setjmp(landing)) dive(200000);
    after();
    return 0;
}
