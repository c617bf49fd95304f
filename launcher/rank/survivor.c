// Outlives a rank that its launcher kills.
#include "launcher/rank/survivor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/older_systems.h"
#include "common/run_directory/members.h"
#include "launcher/site/processes.h"
#include "launcher/support/files.h"

enum { POLL_MS = 50, KILLING_MS = 500 };

static int lifeline = -1;

static bool is_open_mpis_mpiexec(pid_t pid)
{
    struct host_process process = process_find(pid);
    const char *name = base_name(process_program(&process));
    return equal(name, "orterun") || equal(name, "prte") || equal(name, "prterun");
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

static void await_end(int parent, const char *directory)
{
    while (!summary_mark_await(directory, MARK_ALL_ENDED, 0)) {
        if (poll(&(struct pollfd){.fd = parent, .events = POLLIN}, 1, POLL_MS) <= 0)
            continue;
        if (read(parent, &(char){0}, 1) == 1)
            _exit(EXIT_SUCCESS);
        sleep_ms(KILLING_MS);
        return;
    }
}

bool survivor_fork(const char *directory, pid_t daemon)
{
    int ends[2];
    if (lifeline >= 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    int screen = is_open_mpis_mpiexec(daemon) ? open_stderr_of(daemon) : -1;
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
    await_end(ends[0], directory);
    return true;
}

void survivor_dismiss(void)
{
    if (lifeline >= 0 && write(lifeline, "", 1) < 0)
        close(lifeline);
}
