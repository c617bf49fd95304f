// Stopping the world. A thread is either at rest, or running and certain to poll soon. It pays for that with two
// atomic stores around each system call, and takes no lock unless a stop is under way.
#include "runtime/core/world.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "runtime/core/port.h"

static __thread struct thread *current;
static __thread unsigned stop_depth;

// `lock` guards the list and the waiting. `owner_lock` is held from a stop to its resume.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, owner_lock = PTHREAD_MUTEX_INITIALIZER;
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
    pthread_mutex_lock(&lock);
    for (struct thread *thread = threads; thread; thread = thread->next)
        visit(thread, context);
    pthread_mutex_unlock(&lock);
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
        pthread_cond_wait(&changed, &lock);
    thread->engine->safepoint.at_rest = false;
}

void world_yield(struct thread *thread)
{
    if (!world_is_stopping())
        return;
    pthread_mutex_lock(&lock);
    wait_for_resume(thread);
    pthread_mutex_unlock(&lock);
}

void world_rest(struct thread *thread)
{
    thread->engine->safepoint.at_rest = true;
    if (!world_is_stopping())
        return;
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void world_wake(struct thread *thread)
{
    thread->engine->safepoint.at_rest = false;
    world_yield(thread);
}

void world_stop(void)
{
    if (stop_depth) {
        stop_depth++;
        return;
    }
    if (current)
        world_rest(current);
    pthread_mutex_lock(&owner_lock);
    stop_depth = 1;
    pthread_mutex_lock(&lock);
    stopping = true;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (!thread->engine->safepoint.at_rest)
            poll_arm(thread->engine);
    // A thread that wakes shows as running for a moment, until it sees the stop, but it then runs nothing.
    for (struct thread *thread = threads; thread; thread = thread->next)
        while (!thread->engine->safepoint.at_rest)
            pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

void world_resume(void)
{
    if (--stop_depth)
        return;
    pthread_mutex_lock(&lock);
    stopping = false;
    if (current)
        current->engine->safepoint.at_rest = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&owner_lock);
}

void world_join(struct thread *thread)
{
    static uint32_t started;
    current = thread;
    thread->tid = (int)raw_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0);
    thread->engine->host.thread_pointer = arch_thread_pointer();
    thread->engine->host.depth = 1;
    pthread_mutex_lock(&lock);
    thread->number = ++started;
    struct thread **last = &threads;
    while (*last)
        last = &(*last)->next;
    *last = thread;
    pthread_mutex_unlock(&lock);
}

bool world_leave(struct thread *thread, void (*farewell)(struct thread *thread))
{
    // Threads leave one at a time, so that exactly one is the last, and never during a stop.
    world_rest(thread);
    pthread_mutex_lock(&owner_lock);
    thread->engine->safepoint.at_rest = false;
    pthread_mutex_lock(&lock);
    bool is_last = threads == thread && !thread->next;
    pthread_mutex_unlock(&lock);
    if (!is_last) {
        farewell(thread);
        pthread_mutex_lock(&lock);
        struct thread **link = &threads;
        while (*link != thread)
            link = &(*link)->next;
        *link = thread->next;
        pthread_mutex_unlock(&lock);
        current = NULL;
    }
    pthread_mutex_unlock(&owner_lock);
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
    pthread_mutex_init(&lock, NULL);
    pthread_mutex_init(&owner_lock, NULL);
    pthread_cond_init(&changed, NULL);
    stopping = false;
    stop_depth = 0;
}
