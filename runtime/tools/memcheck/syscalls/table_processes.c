// The calls on processes, threads, signals, scheduling, identity and time.
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <time.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"

// Older headers lack these.
#ifndef PR_SET_VMA
#define PR_SET_VMA 0x53564d41
#endif
#ifndef PTRACE_GET_SYSCALL_INFO
#define PTRACE_GET_SYSCALL_INFO 0x420e
#endif
#ifndef SECCOMP_GET_NOTIF_SIZES
#define SECCOMP_GET_NOTIF_SIZES 3
#endif

enum { THREAD_NAME_SIZE = 16, PRCTL_GET_AUXV = 0x41555856 };

// clang-format off
static const struct command prctl_commands[] = {
    COMMAND(PR_SET_NAME, POINTER(name, shape_thread_name)), COMMAND(PR_GET_NAME, OUT(name, char[THREAD_NAME_SIZE])),
    COMMAND(PR_GET_PDEATHSIG, OUT(arg2, int)), COMMAND(PR_GET_CHILD_SUBREAPER, OUT(arg2, int)),
    COMMAND(PR_GET_UNALIGN, OUT(arg2, int)), COMMAND(PR_GET_FPEMU, OUT(arg2, int)), COMMAND(PR_GET_FPEXC, OUT(arg2, int)),
    COMMAND(PR_GET_ENDIAN, OUT(arg2, int)), COMMAND(PR_GET_TSC, OUT(arg2, int)),
    COMMAND(PR_GET_TID_ADDRESS, OUT(arg2, uint64_t)),
    COMMAND(PRCTL_GET_AUXV, OUT_RESULT(arg2, char, 3), LONG(arg3)),
    COMMAND(PR_SET_PDEATHSIG, INT(arg2)), COMMAND(PR_SET_DUMPABLE, INT(arg2)), COMMAND(PR_SET_KEEPCAPS, INT(arg2)),
    COMMAND(PR_SET_CHILD_SUBREAPER, INT(arg2)), COMMAND(PR_SET_NO_NEW_PRIVS, INT(arg2)), COMMAND(PR_SET_PTRACER, INT(arg2)),
    COMMAND(PR_SET_TIMERSLACK, LONG(arg2)), COMMAND(PR_SET_THP_DISABLE, INT(arg2)), COMMAND(PR_SET_SECUREBITS, INT(arg2)),
    COMMAND(PR_CAPBSET_READ, INT(arg2)), COMMAND(PR_CAPBSET_DROP, INT(arg2)), COMMAND(PR_SET_SECCOMP, INT(arg2)),
    COMMAND(PR_SET_VMA, INT(arg2), LONG(arg3), LONG(arg4), STRING(arg5, OPTIONAL)),
    {0},
};

static const struct command ptrace_commands[] = {
    COMMAND(PTRACE_PEEKTEXT, INT(pid), LONG(addr), OUT(data, long)),
    COMMAND(PTRACE_PEEKDATA, INT(pid), LONG(addr), OUT(data, long)),
    COMMAND(PTRACE_PEEKUSER, INT(pid), LONG(addr), OUT(data, long)),
    COMMAND(PTRACE_GETREGS, INT(pid), UNUSED, OUT(data, elf_gregset_t)),
    COMMAND(PTRACE_SETREGS, INT(pid), UNUSED, IN(data, elf_gregset_t)),
    COMMAND(PTRACE_GETFPREGS, INT(pid), UNUSED, OUT(data, elf_fpregset_t)),
    COMMAND(PTRACE_SETFPREGS, INT(pid), UNUSED, IN(data, elf_fpregset_t)),
    COMMAND(PTRACE_GETREGSET, INT(pid), INT(addr), POINTER(data, shape_register_set)),
    COMMAND(PTRACE_SETREGSET, INT(pid), INT(addr), POINTER(data, shape_vector_in)),
    COMMAND(PTRACE_GETEVENTMSG, INT(pid), UNUSED, OUT(data, long)),
    COMMAND(PTRACE_GETSIGINFO, INT(pid), UNUSED, OUT(data, siginfo_t)),
    COMMAND(PTRACE_GETSIGMASK, INT(pid), LONG(addr), OUT(data, kernel_sigset)),
    COMMAND(PTRACE_GET_SYSCALL_INFO, INT(pid), LONG(addr), OUT_RESULT(data, char, 3)),
    {0},
};

static const struct command seccomp_commands[] = {
    COMMAND(SECCOMP_SET_MODE_FILTER, INT(flags), POINTER(args, shape_filter_program, .flags = OPTIONAL)),
    COMMAND(SECCOMP_GET_ACTION_AVAIL, INT(flags), IN(args, uint32_t)),
    COMMAND(SECCOMP_GET_NOTIF_SIZES, INT(flags), OUT(args, uint16_t[3])),
    {0},
};

static const struct field child_fields[] = {
    FIELD(siginfo_t, si_signo), FIELD(siginfo_t, si_errno), FIELD(siginfo_t, si_code), FIELD(siginfo_t, si_pid),
    FIELD(siginfo_t, si_uid), FIELD(siginfo_t, si_status), {0},
};
static const struct field queued_signal_fields[] = {FIELD(siginfo_t, si_code), {0}};
static const struct field adjustment_fields[] = {FIELD(struct timex, modes), {0}};
static const struct field capability_fields[] = {FIELD(struct __user_cap_header_struct, version), {0}};

#define QUEUED_SIGNAL(label, ...) IN_FIELDS(label, siginfo_t, queued_signal_fields, __VA_ARGS__)
#define STRINGS(label) POINTER(label, shape_strings, .flags = OPTIONAL)
#define REMAINING OUT(rem, struct timespec, OPTIONAL | ON_INTERRUPT)

const struct syscall_row process_rows[] = {
    // Starting and ending. The core stores the ids of new threads itself.
    CALL(clone, LONG(flags), LONG(child_stack), SOMETIMES(parent_tidptr, 8, shape_clone_parent_word)),
    CALL(clone3, POINTER(cl_args, shape_clone_arguments), LONG(size)),
    CALL(fork), CALL(vfork),
    CALL(execve, STRING(filename), STRINGS(argv), STRINGS(envp)),
    CALL(execveat, INT(dirfd), STRING(filename), STRINGS(argv), STRINGS(envp), INT(flags)),
    CALL(exit, INT(status)), CALL(exit_group, INT(status)),
    CALL(wait4, INT(pid), OUT(status, int, OPTIONAL | IF_POSITIVE), INT(options),
         OUT(rusage, struct rusage, OPTIONAL | IF_POSITIVE)),
    CALL(waitid, INT(which), INT(pid), OUT_FIELDS(infop, siginfo_t, child_fields, OPTIONAL), INT(options),
         OUT(ru, struct rusage, OPTIONAL)),
    CALL(set_tid_address, LONG(tidptr)),
    CALL(rseq, LONG(rseq), INT(rseq_len), INT(flags), INT(sig)),
    CALL(restart_syscall),
    CALL(unshare, INT(flags)), CALL(setns, INT(fd), INT(nstype)),
    CALL(personality, INT(persona)),
    CALL(pidfd_open, INT(pid), INT(flags)),
    CALL(pidfd_getfd, INT(pidfd), INT(targetfd), INT(flags)),
    CALL(kcmp, INT(pid1), INT(pid2), INT(type)),
    MULTIPLEXER(prctl, prctl_commands, 1, ~0U, INT(option)),
    MULTIPLEXER(ptrace, ptrace_commands, 1, ~0U, INT(request)),
    MULTIPLEXER(seccomp, seccomp_commands, 1, ~0U, INT(operation)),

    // Signals. The kernel's struct sigaction is four words.
    CALL(rt_sigaction, INT(signum), POINTER(act, shape_signal_action, .flags = OPTIONAL), OUT(oldact, uint64_t[4], OPTIONAL),
         LONG(sigsetsize)),
    CALL(rt_sigprocmask, INT(how), IN(set, kernel_sigset, OPTIONAL), OUT(oldset, kernel_sigset, OPTIONAL), LONG(sigsetsize)),
    CALL(rt_sigpending, OUT(set, kernel_sigset), LONG(sigsetsize)),
    CALL(rt_sigsuspend, IN(mask, kernel_sigset), LONG(size)),
    CALL(rt_sigtimedwait, IN(set, kernel_sigset), OUT(info, siginfo_t, OPTIONAL), IN(timeout, struct timespec, OPTIONAL),
         LONG(sigsetsize)),
    CALL(rt_sigqueueinfo, INT(pid), INT(sig), QUEUED_SIGNAL(uinfo)),
    CALL(rt_tgsigqueueinfo, INT(tgid), INT(pid), INT(sig), QUEUED_SIGNAL(uinfo)),
    CALL(pidfd_send_signal, INT(pidfd), INT(sig), QUEUED_SIGNAL(info, OPTIONAL), INT(flags)),
    CALL(rt_sigreturn),
    CALL(sigaltstack, POINTER(ss, shape_signal_stack, .flags = OPTIONAL), OUT(oss, stack_t, OPTIONAL)),
    CALL(signalfd, INT(fd), IN(sigmask, kernel_sigset), LONG(sigsetsize)),
    CALL(signalfd4, INT(fd), IN(sigmask, kernel_sigset), LONG(sigsetsize), INT(flags)),
    CALL(kill, INT(pid), INT(signal)), CALL(tkill, INT(tid), INT(sig)), CALL(tgkill, INT(tgid), INT(tid), INT(sig)),
    CALL(pause),

    // Scheduling and limits
    CALL(sched_yield),
    CALL(sched_setparam, INT(pid), IN(p, struct sched_param)),
    CALL(sched_getparam, INT(pid), OUT(p, struct sched_param)),
    CALL(sched_setscheduler, INT(pid), INT(policy), IN(p, struct sched_param, OPTIONAL)),
    CALL(sched_getscheduler, INT(pid)),
    CALL(sched_get_priority_max, INT(policy)), CALL(sched_get_priority_min, INT(policy)),
    CALL(sched_rr_get_interval, INT(pid), OUT(tp, struct timespec)),
    CALL(sched_setaffinity, INT(pid), INT(len), IN_ARRAY(mask, char, 2)),
    CALL(sched_getaffinity, INT(pid), INT(len), OUT_RESULT(mask, char, 2, OPTIONAL)),
    CALL(sched_setattr, INT(pid), POINTER(attr, shape_scheduling_attributes), INT(flags)),
    CALL(sched_getattr, INT(pid), ARRAY(attr, shape_sized_output, char, 3), INT(size), INT(flags)),
    CALL(getcpu, OUT(cpu, int, OPTIONAL), OUT(node, int, OPTIONAL)),
    CALL(getpriority, INT(which), INT(who)), CALL(setpriority, INT(which), INT(who), INT(prio)),
    CALL(ioprio_get, INT(which), INT(who)), CALL(ioprio_set, INT(which), INT(who), INT(ioprio)),
    CALL(getrlimit, INT(resource), OUT(rlim, struct rlimit)),
    CALL(setrlimit, INT(resource), IN(rlim, struct rlimit)),
    CALL(prlimit64, INT(pid), INT(resource), IN(new_rlim, struct rlimit, OPTIONAL), OUT(old_rlim, struct rlimit, OPTIONAL)),
    CALL(getrusage, INT(who), OUT(usage, struct rusage)),
    CALL(times, OUT(buf, struct tms, OPTIONAL)),
    CALL(perf_event_open, POINTER(attr, shape_performance_attributes, .flags = OPTIONAL), INT(pid), INT(cpu), INT(group_fd),
         INT(flags)),

    // Identity
    CALL(getpid), CALL(getppid), CALL(gettid), CALL(getpgrp), CALL(setsid),
    CALL(getuid), CALL(geteuid), CALL(getgid), CALL(getegid),
    CALL(getpgid, INT(pid)), CALL(getsid, INT(pid)), CALL(setpgid, INT(pid), INT(pgid)),
    CALL(setuid, INT(uid)), CALL(setgid, INT(gid)), CALL(setfsuid, INT(uid)), CALL(setfsgid, INT(gid)),
    CALL(setreuid, INT(ruid), INT(euid)), CALL(setregid, INT(rgid), INT(egid)),
    CALL(setresuid, INT(ruid), INT(euid), INT(suid)), CALL(setresgid, INT(rgid), INT(egid), INT(sgid)),
    CALL(getresuid, OUT(ruid, uid_t), OUT(euid, uid_t), OUT(suid, uid_t)),
    CALL(getresgid, OUT(rgid, gid_t), OUT(egid, gid_t), OUT(sgid, gid_t)),
    CALL(getgroups, INT(size), OUT_RESULT(list, gid_t, 1)),
    CALL(setgroups, INT(size), IN_ARRAY(list, gid_t, 1)),
    CALL(capget, IN_FIELDS(header, struct __user_cap_header_struct, capability_fields),
         POINTER(data, shape_capabilities_out, .flags = OPTIONAL)),
    CALL(capset, IN(header, struct __user_cap_header_struct), POINTER(data, shape_capabilities_in)),

    // Time
    CALL(time, OUT(t, time_t, OPTIONAL)),
    CALL(gettimeofday, OUT(tv, struct timeval, OPTIONAL), OUT(tz, struct timezone, OPTIONAL)),
    CALL(settimeofday, IN(tv, struct timeval, OPTIONAL), IN(tz, struct timezone, OPTIONAL)),
    CALL(clock_gettime, INT(clk_id), OUT(tp, struct timespec)),
    CALL(clock_settime, INT(clk_id), IN(tp, struct timespec)),
    CALL(clock_getres, INT(clk_id), OUT(res, struct timespec, OPTIONAL)),
    CALL(adjtimex, IN_FIELDS_OUT(buf, struct timex, adjustment_fields)),
    CALL(clock_adjtime, INT(id), IN_FIELDS_OUT(buf, struct timex, adjustment_fields)),
    CALL(nanosleep, IN(req, struct timespec), REMAINING),
    CALL(clock_nanosleep, INT(clkid), INT(flags), IN(rqtp, struct timespec), REMAINING),
    CALL(alarm, INT(seconds)),
    CALL(getitimer, INT(which), OUT(value, struct itimerval)),
    CALL(setitimer, INT(which), IN(value, struct itimerval, OPTIONAL), OUT(ovalue, struct itimerval, OPTIONAL)),
    CALL(timer_create, INT(clockid), POINTER(evp, shape_signal_event, .flags = OPTIONAL), OUT(timerid, int)),
    CALL(timer_settime, INT(timerid), INT(flags), IN(value, struct itimerspec), OUT(ovalue, struct itimerspec, OPTIONAL)),
    CALL(timer_gettime, INT(timerid), OUT(value, struct itimerspec)),
    CALL(timer_getoverrun, INT(timerid)), CALL(timer_delete, INT(timerid)),
    CALL(timerfd_create, INT(clockid), INT(flags)),
    CALL(timerfd_settime, INT(ufd), INT(flags), IN(utmr, struct itimerspec), OUT(otmr, struct itimerspec, OPTIONAL)),
    CALL(timerfd_gettime, INT(ufd), OUT(otmr, struct itimerspec)),
    {0},
};
// clang-format on
