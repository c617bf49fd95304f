// Calls step() 1000 times, waits for a checkpoint that has seen them, and calls it 1000 times more. With "kill"
// it is killed instead, and with "fill" it first fills the run directory's disk.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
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
    if (argc > 1 && !strcmp(argv[1], "kill")) raise(SIGKILL);
    if (argc > 1) {
        data[sizeof data - 1] = ((volatile char *)malloc(1))[1];
        for (int file = creat("run/filler", 0600); write(file, data, sizeof data) > 0;) continue;
    }
    for (int i = 0; i < 1000; i++) step(i);
    return 0;
}
