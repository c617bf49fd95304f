// A seeded walk through every way of entering and leaving a function. usage: wander SEED
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa)) // NOLINT(clang-diagnostic-unknown-attributes)

enum { STEPS = 30000, DEEPEST = 12, STACK_SIZE = 1 << 18 };

static unsigned state, steps_left = STEPS;
static jmp_buf *escape;
static ucontext_t own, other;
static volatile int sink;

static int wander(int depth);

static unsigned pick(unsigned count)
{
    state = state * 1664525 + 1013904223;
    return (state >> 16) % count;
}

APART static int leaf(int depth)
{
    return sink += depth;
}

APART static int jumps_on(int depth)
{
    return pick(2) ? wander(depth + 1) : leaf(depth);
}

APART static int jumps_to_libc(int depth)
{
    return rand_r(&(unsigned){depth}) & 1 ? (int)strtol("7", NULL, 10) : getpagesize();
}

APART static int calls_twice(int depth)
{
    return wander(depth + 1) + jumps_on(depth + 1);
}

APART static int catches(int depth)
{
    jmp_buf here, *outer = escape;
    escape = &here;
    if (!setjmp(here))
        calls_twice(depth);
    escape = outer;
    return 0;
}

APART static int throws(int depth)
{
    if (escape && !pick(8))
        longjmp(*escape, 1);
    return leaf(depth);
}

APART static void handler(int number)
{
    leaf(number);
}

APART static void coroutine(void)
{
    for (;; swapcontext(&other, &own))
        leaf(jumps_to_libc(1));
}

// The child's calls are not the parent's.
APART static void spawns(void)
{
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child)
        _exit(leaf(0) & 0); // NOLINT(clang-analyzer-unix.Vfork)
    waitpid(child, NULL, 0);
}

APART static int leaves_its_stack(int depth)
{
    unsigned way = pick(400);
    if (way < 10)
        raise(SIGUSR1);
    else if (way < 20)
        swapcontext(&own, &other);
    else if (way == 20)
        spawns();
    return depth;
}

APART static int wander(int depth)
{
    static int (*const ways[])(int) = {leaf,    jumps_on, jumps_to_libc, calls_twice,     calls_twice,
                                       catches, throws,   jumps_on,      leaves_its_stack};
    if (depth > DEEPEST || !steps_left)
        return 0;
    steps_left--;
    int (*way)(int) = ways[pick(sizeof ways / sizeof *ways)];
    return pick(2) ? way(depth) : 1 + way(depth);
}

int main(int count, char **words)
{
    static char stack[STACK_SIZE];
    state = count > 1 ? strtoul(words[1], NULL, 10) : 0;
    signal(SIGUSR1, handler);
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&other, coroutine, 0);
    while (steps_left)
        wander(0);
    return 0;
}
