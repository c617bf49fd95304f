// Outlives a rank that its launcher kills.
#include "launcher/rank/survivor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "launcher/support/files.h"

enum { MOST_WRAPPERS = 4, POLL_MS = 50, KILLING_MS = 500 };

static int lifeline = -1;

static long parent_of(long pid)
{
    const char *status = file_text(text_of("/proc/%ld/status", pid), NULL);
    const char *line = status ? strstr(status, "\nPPid:") : NULL;
    return line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

// Open MPI's mpiexec among this process's ancestors, or 0.
static long find_mpiexec(void)
{
    long pid = getppid();
    for (int step = 0; step <= MOST_WRAPPERS && pid > 1; step++, pid = parent_of(pid)) {
        const char *name = base_name(path_real(text_of("/proc/%ld/exe", pid)));
        if (equal(name, "orterun") || equal(name, "prte") || equal(name, "prterun"))
            return pid;
    }
    return 0;
}

// The descriptor itself shares a file's position with its other writers, but a system may forbid taking it.
static int open_stderr_of(long pid)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    int taken = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, STDERR_FILENO, 0);
    if (process >= 0)
        close(process);
    if (taken >= 0)
        return taken;
    // A pipe that nobody reads any more would never open.
    int opened = open(text_of("/proc/%ld/fd/2", pid), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (opened >= 0)
        fcntl(opened, F_SETFL, O_APPEND);
    return opened;
}

static void await_end(int parent, const char *all_ended_mark)
{
    while (!file_exists(all_ended_mark)) {
        if (poll(&(struct pollfd){.fd = parent, .events = POLLIN}, 1, POLL_MS) <= 0)
            continue;
        if (read(parent, &(char){0}, 1) == 1)
            _exit(EXIT_SUCCESS);
        usleep(KILLING_MS * 1000);
        return;
    }
}

bool survivor_fork(const char *all_ended_mark)
{
    int ends[2];
    if (lifeline >= 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    long mpiexec = find_mpiexec();
    int screen = mpiexec ? open_stderr_of(mpiexec) : -1;
    if (fork() != 0) {
        close(ends[0]);
        if (screen >= 0)
            close(screen);
        lifeline = ends[1];
        return false;
    }
    setsid();
    close(ends[1]);
    if (screen >= 0)
        dup2(screen, STDERR_FILENO);
    await_end(ends[0], all_ended_mark);
    return true;
}

void survivor_dismiss(void)
{
    if (lifeline >= 0 && write(lifeline, "", 1) < 0)
        close(lifeline);
}
