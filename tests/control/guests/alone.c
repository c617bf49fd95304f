// Calls step() 1000 times, waits for a checkpoint that has seen them, and calls it 1000 times more. With an argument
// it is killed instead.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define CHECKPOINT "run/records/rank-0.checkpoint"

static char data[1 << 16];

void step(int i) { data[i * 64]++; }

static void await_checkpoint(void)
{
    unlink(CHECKPOINT);
    while (access(CHECKPOINT, F_OK)) usleep(10000);
}

int main(int argc, char **argv)
{
    // The kernel allows this only in a process with one thread.
    if (unshare(CLONE_THREAD)) return 7;
    for (int i = 0; i < 1000; i++) step(i);
    await_checkpoint();
    if (argc > 1) raise(SIGKILL);
    for (int i = 0; i < 1000; i++) step(i);
    return 0;
}
