// An exec always makes a process send SIGCHLD as it ends. So the command is the child of a go-between, which sends no
// signal and is hidden from an ordinary wait.
#include "runtime/core/outside_command.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/compare.h"
#include "common/environment.h"
#include "common/options.h"

enum { GO_BETWEEN_STACK_SIZE = 1 << 18 };

struct request {
    char *const *command;
    string_list environment;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int error;
};

// It shares the memory of the calling thread, which is suspended meanwhile.
static int go_between(void *context)
{
    struct request *request = context;
    pid_t child = 0;
    request->error = posix_spawn(&child, request->command[0], &request->files, &request->attributes, request->command,
                                 (char *const *)request->environment.items);
    while (!request->error && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return 0;
}

// The user's own, which a compiler may need, less the libraries that were meant for the program.
static string_list make_environment(void)
{
    string_list environment = {0};
    for (char **entry = environ; *entry; entry++)
        if (!has_prefix(environment_restore(*entry), "LD_PRELOAD="))
            *VECTOR_PUSH(&environment) = environment_restore(*entry);
    *VECTOR_PUSH(&environment) = NULL;
    return environment;
}

int outside_command_run(const char *const *command, int output)
{
    struct request request = {.command = (char *const *)command, .environment = make_environment()};
    sigset_t all, none, before;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&request.attributes);
    posix_spawnattr_setflags(&request.attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&request.attributes, &all);
    posix_spawnattr_setsigmask(&request.attributes, &none);
    posix_spawn_file_actions_init(&request.files);
    posix_spawn_file_actions_adddup2(&request.files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&request.files, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&request.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    char *stack = xmalloc(GO_BETWEEN_STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = clone(go_between, stack + GO_BETWEEN_STACK_SIZE, CLONE_VM | CLONE_VFORK, &request);
    if (pid < 0)
        request.error = errno;
    else
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    free(stack);
    free((void *)request.environment.items);
    posix_spawn_file_actions_destroy(&request.files);
    posix_spawnattr_destroy(&request.attributes);
    return request.error;
}
