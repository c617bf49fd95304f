// Runs other programs, and passes signals on to them.
#include "launcher/support/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/run_directory/failure.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static const struct {
    int number;
    bool ends_job;
} passed_signals[] = {
    {SIGHUP, true},   {SIGINT, true},   {SIGQUIT, true},  {SIGTERM, true},
    {SIGUSR1, false}, {SIGUSR2, false}, {SIGALRM, false}, {SIGXCPU, false},
};

static sigset_t held_signals(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SUMMARY_SIGNAL);
    sigaddset(&held, SIGPIPE); // a closed stderr must not stop the merge
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(&held, passed_signals[i].number);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&held, SIGHUP); // nohup
    return held;
}

// An ignored SIGCHLD is inherited, and would throw the child's status away.
static pid_t try_fork(void)
{
    void (*inherited)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0)
        signal(SIGCHLD, inherited);
    return pid;
}

static pid_t required(pid_t forked)
{
    if (forked < 0)
        refuse(EXIT_OWN_FAILURE, "cannot start a process: %s", strerror(errno));
    return forked;
}

struct child child_try_fork(enum child_role role)
{
    sigset_t held = held_signals(), original;
    sigprocmask(SIG_BLOCK, &held, &original);
    pid_t parent = getpid();
    struct child child = {.pid = try_fork(), .role = role};
    if (child.pid)
        return child;
    // A signal sent to our process group must reach mpiexec only through us. On a terminal it has to stay in the
    // group, to read stdin.
    if (role == CHILD_MPIEXEC && !has_terminal())
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, role == CHILD_MPIEXEC ? SIGTERM : SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_OWN_FAILURE);
    sigprocmask(SIG_SETMASK, &original, NULL);
    return child;
}

struct child child_fork(enum child_role role)
{
    struct child child = child_try_fork(role);
    required(child.pid);
    return child;
}

static bool child_has_it_too(const struct child *child, const siginfo_t *signal)
{
    bool is_from_keyboard = signal->si_code == SI_KERNEL && (signal->si_signo == SIGINT || signal->si_signo == SIGQUIT);
    return is_from_keyboard || (child->role == CHILD_RANK && signal->si_pid == getppid() && getpgrp() == getpid());
}

static void pass_on(struct child *child, const siginfo_t *signal)
{
    static time_t last_ending;
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++) {
        if (passed_signals[i].number != signal->si_signo)
            continue;
        bool is_echo = false;
        if (passed_signals[i].ends_job) {
            // timeout(1) signals its child and then the whole group.
            is_echo = child->role == CHILD_MPIEXEC && child->ending_signal && time(NULL) - last_ending <= 1;
            child->ending_signal = signal->si_signo;
            last_ending = time(NULL);
        }
        if (!is_echo && !child_has_it_too(child, signal))
            kill(child->pid, signal->si_signo);
    }
}

// A supervisor adopts its rank's orphans, and must not leave them as zombies.
static bool reap(struct child *child)
{
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0 && pid != child->pid)
        continue;
    if (pid == child->pid)
        child->wait_status = status;
    return pid != 0;
}

bool child_wait(struct child *child, int seconds)
{
    sigset_t held = held_signals();
    while (!reap(child)) {
        siginfo_t signal;
        int number = sigtimedwait(&held, &signal, &(struct timespec){.tv_sec = seconds});
        child->wants_summary = number == SUMMARY_SIGNAL;
        if (child->wants_summary || (number < 0 && errno == EAGAIN))
            return false;
        bool was_ending = child->ending_signal;
        if (number > 0)
            pass_on(child, &signal);
        if (child->ending_signal && !was_ending)
            return false;
    }
    return true;
}

int child_exit_status(const struct child *child)
{
    return WIFSIGNALED(child->wait_status) ? 128 + WTERMSIG(child->wait_status) : WEXITSTATUS(child->wait_status);
}

static void unblock(int signal_number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal_number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

int child_run(char *const *command, bool is_sheltered)
{
    struct child child = {.pid = required(try_fork())};
    if (!child.pid) {
        if (is_sheltered)
            setsid();
        else
            unblock(SIGINT);
        execv(command[0], command);
        refuse(EXIT_OWN_FAILURE, "cannot run %s: %s", command[0], strerror(errno));
    }
    waitpid(child.pid, &child.wait_status, 0);
    return child_exit_status(&child);
}

const char *child_output(char *const *command, const char *variable)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return "";
    pid_t pid = required(try_fork());
    if (!pid) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        if (variable)
            putenv((char *)variable);
        execv(command[0], command);
        _exit(EXIT_NOT_FOUND);
    }
    close(ends[1]);
    const char *output = text_keep(read_descriptor(ends[0], LONGEST_TEXT, NULL));
    close(ends[0]);
    waitpid(pid, NULL, 0);
    return output ? output : "";
}

void die_by_signal(int signal_number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    unblock(signal_number);
    raise(signal_number);
    _exit(128 + signal_number);
}
