// build: gcc -O1 -g
// native: no
// A child and then the program itself exec, with an empty environment, and are still under the runtime. This needs no
// help from the kernel, so it also holds under an emulator that could not run the program by itself.
#include <assert.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

int main(int count, char **words)
{
    if (count > 1) return !RUNNING_ON_VALGRIND || strcmp(words[0], "renamed") ? 1 : words[1][0] - '0';
    int status;
    pid_t child = fork();
    if (!child) execle(words[0], "renamed", "7", NULL, (char *[]){NULL}), _exit(2);
    assert(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    execle("/proc/self/exe", "renamed", "0", NULL, (char *[]){NULL});
    return 3;
}
