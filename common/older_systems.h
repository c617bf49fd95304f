// What glibc 2.28 and the headers of Linux 4.18 lack, as on RHEL 8. A build there must still know the newer system
// calls, since it may run on any kernel. scripts/test-tarball keeps this complete.
#pragma once

#include <linux/sched.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// These have the same number on every architecture.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_process_madvise
#define SYS_process_madvise 440
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_mount_setattr
#define SYS_mount_setattr 442
#endif
#ifndef SYS_quotactl_fd
#define SYS_quotactl_fd 443
#endif
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#endif
#ifndef SYS_landlock_add_rule
#define SYS_landlock_add_rule 445
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif
#ifndef SYS_process_mrelease
#define SYS_process_mrelease 448
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif
#ifndef SYS_set_mempolicy_home_node
#define SYS_set_mempolicy_home_node 450
#endif

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#ifndef CLONE_ARGS_SIZE_VER0
#define CLONE_ARGS_SIZE_VER0 64
struct clone_args {
    unsigned long long flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
    unsigned long long set_tid, set_tid_size, cgroup;
};
#endif

#if !__GLIBC_PREREQ(2, 30)

static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline int tgkill(pid_t process, pid_t thread, int number)
{
    return (int)syscall(SYS_tgkill, process, thread, number);
}

// The waits below are short and are repeated, so a step of the real-time clock only lengthens or shortens one of them.
static inline struct timespec as_real_time(clockid_t clock, const struct timespec *until)
{
    const long long second = 1000000000;
    struct timespec now, real;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &real);
    long long ns = (real.tv_sec + until->tv_sec - now.tv_sec) * second + real.tv_nsec + until->tv_nsec - now.tv_nsec;
    return (struct timespec){ns / second, ns % second};
}

static inline int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    struct timespec real = as_real_time(clock, until);
    return sem_timedwait(semaphore, &real);
}

static inline int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                         const struct timespec *until)
{
    struct timespec real = as_real_time(clock, until);
    return pthread_cond_timedwait(condition, mutex, &real);
}

#endif

#if !__GLIBC_PREREQ(2, 32)

static inline const char *sigabbrev_np(int number)
{
    extern const char *const sys_sigabbrev[]; // exported, but in no header
    return number > 0 && number <= SIGSYS ? sys_sigabbrev[number] : NULL;
}

#endif
