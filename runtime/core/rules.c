// Keeps each thread's context and held locks in thread-local storage.
#include "runtime/core/rules.h"

#include <stdlib.h>
#include <unistd.h>

// With the guest's thread pointer, a thread-local variable is some of the guest's memory instead. So this one has its
// value only with the runtime's, and otherwise may even fault, which ends the process just as well.
#define CANARY 0x6d70696772696e64
static __thread volatile uint64_t canary = CANARY;

static __thread bool is_outside_dispatcher;
static __thread unsigned holds[LOCK_RANK_COUNT]; // how often the thread has taken each

#define LOCK_NAME(name, guards) #name,
static const char *const lock_names[] = {LOCK_RANKS(LOCK_NAME)};

// It may lack libc, so it uses neither stdio nor the allocator.
static _Noreturn void broken(const char *subject, const char *problem, const char *object)
{
    const char *const words[] = {"mpigrind: broken rule: ", subject, problem, object, "\n"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (write(STDERR_FILENO, words[i], __builtin_strlen(words[i])) < 0)
            break;
    abort();
}

void rules_require_libc(const char *what)
{
    if (canary != CANARY)
        broken(what, " needs libc, but the thread pointer is the guest's", "");
}

void rules_entered(bool is_host)
{
    is_outside_dispatcher = !is_host;
}

void rules_require_host_context(const char *what)
{
    rules_require_libc(what);
    if (is_outside_dispatcher)
        broken(what, " needs host context, but was called from a hook or from lean code", "");
}

void rules_taking_lock(enum lock_rank rank, bool is_recursive)
{
    rules_require_libc(lock_names[rank]);
    for (enum lock_rank later = rank; later < LOCK_RANK_COUNT && !(is_recursive && holds[rank]); later++)
        if (holds[later])
            broken(lock_names[rank], " is taken by a thread that holds ", lock_names[later]);
    holds[rank]++;
}

void rules_released_lock(enum lock_rank rank)
{
    holds[rank] -= holds[rank] > 0;
}

void rules_require_no_lock(const char *what)
{
    for (enum lock_rank rank = 0; rank < LOCK_RANK_COUNT; rank++)
        if (holds[rank] && rank != LOCK_WORLD)
            broken(what, " is called by a thread that holds ", lock_names[rank]);
}
