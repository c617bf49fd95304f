// exec: starts the new program under a new runtime with the same options, or natively if it is not to be followed.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compare.h"
#include "common/environment.h"
#include "runtime/core/port.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"
#include "runtime/core/system_calls.h"
#include "runtime/core/world.h"

// A vfork child's allocations stay in its parent when its exec succeeds, so they are kept where the next exec on that
// thread finds and frees them.
static __thread struct {
    char *path;
    struct program_file file;
    word_list guest_words, variables, words;
    char **hidden_variables;
} held;

static void free_words(word_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free((void *)list->items);
}

static void free_held(void)
{
    free(held.path);
    program_file_free(&held.file);
    free_words(&held.guest_words);
    free_words(&held.variables);
    free_words(&held.words);
    if (held.hidden_variables)
        environment_free(held.hidden_variables);
    memset(&held, 0, sizeof held);
}

// The list ends in NULL.
static bool read_words(uint64_t array, word_list *list)
{
    for (uint64_t word = 0; array; array += sizeof word) {
        if (!guest_read(&word, array, sizeof word))
            return false;
        if (!word)
            break;
        if (!(*VECTOR_PUSH(list) = guest_string(word)))
            return false;
    }
    *VECTOR_PUSH(list) = NULL;
    return true;
}

// The descriptor may close on exec, so the new runtime gets the path behind it.
static char *path_from(int folder, const char *path)
{
    char link[32], target[PATH_MAX] = "";
    if (proc_self_is_exe(path))
        return xstrdup(process.executable);
    if (path[0] == '/' || folder == AT_FDCWD)
        return xstrdup(path);
    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    if (readlink(link, target, sizeof target - 1) < 0 || access(target, F_OK))
        snprintf(target, sizeof target, "%s", link);
    return xasprintf("%s%s%s", target, *path ? "/" : "", path);
}

static bool is_per_exec_option(const char *word)
{
    static const char *const names[] = {"--first-pid=", "--exec-path=", "--output-state="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (has_prefix(word, names[i]))
            return true;
    return false;
}

static void add_emulator(word_list *words)
{
    for (const char *rest = process.options.emulator; rest && *(rest += strspn(rest, " ")); rest += strcspn(rest, " "))
        *VECTOR_PUSH(words) = xasprintf("%.*s", (int)strcspn(rest, " "), rest);
}

static void build_runtime_command(void)
{
    word_list *words = &held.words;
    add_emulator(words);
    *VECTOR_PUSH(words) = xstrdup(process.runtime);
    for (char **word = process.option_words; *word; word++)
        if (!is_per_exec_option(*word))
            *VECTOR_PUSH(words) = xstrdup(*word);
    *VECTOR_PUSH(words) = xasprintf("--first-pid=%ld", process.options.first_pid);
    *VECTOR_PUSH(words) = xasprintf("--exec-path=%s", held.path);
    TOOLS_CALL(exec_options, words);
    *VECTOR_PUSH(words) = xstrdup("--");
    // The kernel gives a program with no arguments an empty name.
    for (size_t i = 0; i == 0 || i + 1 < held.guest_words.count; i++)
        *VECTOR_PUSH(words) = xstrdup(held.guest_words.items[i] ? held.guest_words.items[i] : "");
    *VECTOR_PUSH(words) = NULL;
    held.hidden_variables = environment_hide(held.variables.items);
}

static void exec_through_prefix(void)
{
    *VECTOR_PUSH(&held.words) = xstrdup(held.path);
    for (size_t i = 0; i + 1 < held.guest_words.count; i++)
        *VECTOR_PUSH(&held.words) = xstrdup(held.guest_words.items[i]);
    *VECTOR_PUSH(&held.words) = NULL;
    execve(held.words.items[0], held.words.items, held.variables.items);
}

static void exec_unfollowed(void)
{
    execve(held.path, held.guest_words.items, held.variables.items);
    if (errno != ENOEXEC || !process.options.emulator || held.file.is_foreign)
        return;
    add_emulator(&held.words);
    *VECTOR_PUSH(&held.words) = xstrdup(held.path);
    for (size_t i = 1; i + 1 < held.guest_words.count; i++)
        *VECTOR_PUSH(&held.words) = xstrdup(held.guest_words.items[i]);
    *VECTOR_PUSH(&held.words) = NULL;
    execve(held.words.items[0], held.words.items, held.variables.items);
}

// Returns whether the new program is followed, and leaves any prefix in held.words.
static bool plan_exec(const struct thread *thread)
{
    struct exec_plan plan = {.path = held.path,
                             .executable = held.file.path,
                             .arguments = held.guest_words.items,
                             .is_for_mpi = mode_is_mpi(thread->mode)};
    plan.is_followed = process.options.trace_children != CHILDREN_NO && !plan.is_for_mpi && !held.file.is_foreign;
    TOOLS_CALL(exec_planned, &plan);
    held.words = plan.prefix;
    return plan.is_followed;
}

static long replace_process(struct thread *thread)
{
    bool has_own_memory = !thread->engine->task.is_vfork_child;
    signals_block_all();
    if (thread->engine->signals.pending.info.si_signo)
        return SYSCALL_RESTART;
    bool is_followed = plan_exec(thread);
    if (has_own_memory) {
        world_stop();
        process_finish_tools(thread, &(struct ending){.kind = ENDING_EXEC, .is_followed = is_followed});
    }
    if (is_followed)
        build_runtime_command();
    descriptors_hand_over(true);
    signals_hand_over(thread);
    if (is_followed)
        execve(held.words.items[0], held.words.items, held.hidden_variables);
    else if (held.words.count)
        exec_through_prefix();
    else
        exec_unfollowed();
    long result = -errno;
    signals_take_back(thread);
    descriptors_hand_over(false);
    if (has_own_memory)
        world_resume();
    return result;
}

long guest_exec(struct thread *thread, const struct syscall *call)
{
    bool has_folder = call->number == SYS_execveat;
    const uint64_t *argument = call->arguments + has_folder;
    free_held();
    char *path = guest_string(argument[0]);
    if (path)
        held.path = path_from(has_folder ? (int)call->arguments[0] : AT_FDCWD, path);
    free(path);
    if (!held.path || !read_words(argument[1], &held.guest_words) || !read_words(argument[2], &held.variables))
        return -EFAULT;
    int error = program_file_open(held.path, &held.file);
    return error ? -error : replace_process(thread);
}
