// Stopping the world. A thread is either at rest, or running and certain to poll soon. It pays for that with two
// atomic stores around each system call, and takes no lock unless a stop is under way.
#include "runtime/core/world.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "runtime/core/lock.h"
#include "runtime/core/port.h"
#include "runtime/core/rules.h"

static __thread struct thread *current;
static __thread unsigned stop_depth;

// `lock` guards the list and the waiting. `owner_lock` is held from a stop to its resume.
static struct lock lock = LOCK_INITIALIZER(LOCK_THREAD_LIST), owner_lock = LOCK_INITIALIZER(LOCK_WORLD);
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct thread *threads;
static atomic_bool stopping;

struct thread *thread_current(void)
{
    return current;
}

struct thread *world_threads(void)
{
    return threads;
}

void threads_visit(void (*visit)(struct thread *thread, void *context), void *context)
{
    lock_acquire(&lock);
    for (struct thread *thread = threads; thread; thread = thread->next)
        visit(thread, context);
    lock_release(&lock);
}

bool world_is_stopping(void)
{
    return stopping && !stop_depth;
}

static void wait_for_resume(struct thread *thread)
{
    thread->engine->safepoint.at_rest = true;
    pthread_cond_broadcast(&changed);
    while (stopping)
        pthread_cond_wait(&changed, &lock.mutex);
    thread->engine->safepoint.at_rest = false;
}

void world_yield(struct thread *thread)
{
    if (!world_is_stopping())
        return;
    lock_acquire(&lock);
    wait_for_resume(thread);
    lock_release(&lock);
}

void world_rest(struct thread *thread)
{
    thread->engine->safepoint.at_rest = true;
    if (!world_is_stopping())
        return;
    lock_acquire(&lock);
    pthread_cond_broadcast(&changed);
    lock_release(&lock);
}

void world_wake(struct thread *thread)
{
    thread->engine->safepoint.at_rest = false;
    world_yield(thread);
}

void world_stop(void)
{
    CHECK_RULE(rules_require_host_context(__func__));
    CHECK_RULE(rules_require_no_lock(__func__));
    if (stop_depth) {
        stop_depth++;
        return;
    }
    if (current)
        world_rest(current);
    lock_acquire(&owner_lock);
    stop_depth = 1;
    lock_acquire(&lock);
    stopping = true;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (!thread->engine->safepoint.at_rest)
            poll_arm(thread->engine);
    // A thread that wakes shows as running for a moment, until it sees the stop, but it then runs nothing.
    for (struct thread *thread = threads; thread; thread = thread->next)
        while (!thread->engine->safepoint.at_rest)
            pthread_cond_wait(&changed, &lock.mutex);
    lock_release(&lock);
}

void world_resume(void)
{
    if (--stop_depth)
        return;
    lock_acquire(&lock);
    stopping = false;
    if (current)
        current->engine->safepoint.at_rest = false;
    pthread_cond_broadcast(&changed);
    lock_release(&lock);
    lock_release(&owner_lock);
}

void world_join(struct thread *thread)
{
    static uint32_t started;
    current = thread;
    thread->tid = (int)raw_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
    thread->engine->host.thread_pointer = arch_thread_pointer();
    thread->engine->host.depth = 1;
    lock_acquire(&lock);
    thread->number = ++started;
    struct thread **last = &threads;
    while (*last)
        last = &(*last)->next;
    *last = thread;
    lock_release(&lock);
}

bool world_leave(struct thread *thread, void (*farewell)(struct thread *thread))
{
    // Threads leave one at a time, so that exactly one is the last, and never during a stop.
    world_rest(thread);
    lock_acquire(&owner_lock);
    thread->engine->safepoint.at_rest = false;
    lock_acquire(&lock);
    bool is_last = threads == thread && !thread->next;
    lock_release(&lock);
    if (!is_last) {
        farewell(thread);
        lock_acquire(&lock);
        struct thread **link = &threads;
        while (*link != thread)
            link = &(*link)->next;
        *link = thread->next;
        lock_release(&lock);
        current = NULL;
    }
    lock_release(&owner_lock);
    return !is_last;
}

void world_forked(struct thread *thread)
{
    for (struct thread *other = threads; other; other = other->next)
        if (other != thread)
            engine_abandon(other);
    threads = thread;
    thread->next = NULL;
    thread->tid = (int)raw_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
    thread->engine->safepoint.at_rest = false;
    lock_reset(&lock);
    lock_reset(&owner_lock);
    pthread_cond_init(&changed, NULL);
    stopping = false;
    stop_depth = 0;
}
