// One queue, and threads that are started as it needs them and last until the process ends.
#include "aggregate/support/tasks.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "common/clock.h"

enum { MOST_CORES = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, has_finished = PTHREAD_COND_INITIALIZER;
static struct task queue = {.previous = &queue, .next = &queue};
static size_t cores, thread_count, idle_count, queued_count;
static _Thread_local uint64_t task_ns;

static uint64_t thread_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return ns_of_timespec(time);
}

static void run_timed(struct task *task)
{
    uint64_t start = thread_ns();
    task->run(task);
    task_ns += thread_ns() - start;
}

double serial_seconds(void)
{
    return (double)(thread_ns() - task_ns) / 1e9;
}

size_t usable_cores(void)
{
    cpu_set_t allowed;
    if (!cores)
        cores = min_u64(sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                            : sysconf(_SC_NPROCESSORS_ONLN),
                        MOST_CORES);
    return cores;
}

void tasks_forget_threads(void)
{
    cores = 1;
}

// Called with the lock, which it releases meanwhile.
static void run_queued(struct task *task)
{
    task->previous->next = task->next;
    task->next->previous = task->previous;
    task->state = TASK_RUNNING;
    queued_count--;
    pthread_mutex_unlock(&lock);
    run_timed(task);
    pthread_mutex_lock(&lock);
    task->state = TASK_DONE;
}

static void *serve(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (!queued_count) {
            idle_count++;
            pthread_cond_wait(&has_work, &lock);
            idle_count--;
        }
        run_queued(queue.next);
        pthread_cond_signal(&has_finished);
    }
    return unused;
}

// Signals stay the main thread's. If no thread can be had, task_await() does all the work.
static void add_thread(void)
{
    sigset_t all, original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    thread_count++;
}

void task_start(struct task *task, void (*run)(struct task *task))
{
    if (usable_cores() == 1) {
        task->run = run;
        run_timed(task);
        return;
    }
    pthread_mutex_lock(&lock);
    *task = (struct task){run, TASK_QUEUED, queue.previous, &queue};
    queue.previous = queue.previous->next = task;
    if (++queued_count > idle_count && thread_count + 1 < cores)
        add_thread();
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_work);
}

void task_await(struct task *task)
{
    if (usable_cores() == 1)
        return;
    pthread_mutex_lock(&lock);
    while (task->state != TASK_DONE) {
        if (queued_count)
            run_queued(task->state == TASK_QUEUED ? task : queue.next);
        else
            pthread_cond_wait(&has_finished, &lock);
    }
    pthread_mutex_unlock(&lock);
}
