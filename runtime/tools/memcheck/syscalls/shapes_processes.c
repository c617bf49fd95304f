// Shapes for the calls about signals, processes, mappings and System V IPC.
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <mqueue.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

// Its members have other names than libc's, which are macros.
struct kernel_sigaction {
    uint64_t handler, flags, restorer;
    kernel_sigset mask;
};

SHAPE(shape_signal_action)
{
    enum { HAS_RESTORER = 0x04000000 };
    if (!visit->reports || !visit_copies(visit, "", value, sizeof(struct kernel_sigaction)))
        return;
    visit_reads(visit, "->sa_handler", value + offsetof(struct kernel_sigaction, handler), sizeof(uint64_t));
    visit_reads(visit, "->sa_mask", value + offsetof(struct kernel_sigaction, mask), sizeof(kernel_sigset));
    if (visit_reads(visit, "->sa_flags", value + offsetof(struct kernel_sigaction, flags), sizeof(int)) &&
        (GUEST_MEMBER(value, struct kernel_sigaction, flags) & HAS_RESTORER))
        visit_reads(visit, "->sa_restorer", value + offsetof(struct kernel_sigaction, restorer), sizeof(uint64_t));
}

SHAPE(shape_signal_stack)
{
    if (READS_MEMBER(visit, value, stack_t, ss_flags) && !(GUEST_MEMBER(value, stack_t, ss_flags) & SS_DISABLE)) {
        READS_MEMBER(visit, value, stack_t, ss_sp);
        READS_MEMBER(visit, value, stack_t, ss_size);
    }
}

// Its value is a union that the kernel only hands back.
SHAPE(shape_signal_event)
{
    uint64_t notify = GUEST_MEMBER(value, struct sigevent, sigev_notify);
    if (!READS_MEMBER(visit, value, struct sigevent, sigev_notify) || notify == SIGEV_NONE)
        return;
    READS_MEMBER(visit, value, struct sigevent, sigev_signo);
    if (notify == SIGEV_THREAD_ID)
        visit_reads(visit, ".sigev_notify_thread_id", value + offsetof(struct sigevent, _sigev_un._tid), sizeof(pid_t));
}

static void writes_in_parent(struct syscall_visit *visit, const char *part, uint64_t address)
{
    visit_writes(visit, part, address, sizeof(int), visit->result > 0 ? sizeof(int) : 0);
}

SHAPE(shape_clone_parent_word)
{
    if ((visit_value(visit, 1) & (CLONE_PARENT_SETTID | CLONE_PIDFD)) && visit_scalar(visit))
        writes_in_parent(visit, "", value);
}

SHAPE(shape_clone_arguments)
{
    if (!visit_reads(visit, "", value, min_u64(visit_value(visit, 2), sizeof(struct clone_args))))
        return;
    uint64_t flags = GUEST_MEMBER(value, struct clone_args, flags);
    if (flags & CLONE_PIDFD)
        writes_in_parent(visit, ".pidfd", GUEST_MEMBER(value, struct clone_args, pidfd));
}

static uint64_t capabilities_size(const struct syscall_visit *visit)
{
    uint64_t version = GUEST_MEMBER(visit_value(visit, 1), struct __user_cap_header_struct, version);
    return sizeof(struct __user_cap_data_struct) * (version == _LINUX_CAPABILITY_VERSION_1 ? 1 : 2);
}

SHAPE(shape_capabilities_in)
{
    visit_reads(visit, "", value, capabilities_size(visit));
}

SHAPE(shape_capabilities_out)
{
    visit_writes(visit, "", value, capabilities_size(visit), UINT64_MAX);
}

// A size of 0 stands for the structure's first version.
static void reads_self_sized(struct syscall_visit *visit, uint64_t start, uint64_t size_offset, uint64_t first_size)
{
    uint64_t size = guest_integer(start + size_offset, sizeof(uint32_t));
    visit_reads(visit, "", start, size ? min_u64(size, process.page_size) : first_size);
}

SHAPE(shape_scheduling_attributes)
{
    enum { FIRST_SIZE = 48 };
    reads_self_sized(visit, value, 0, FIRST_SIZE);
}

SHAPE(shape_performance_attributes)
{
    reads_self_sized(visit, value, offsetof(struct perf_event_attr, size), PERF_ATTR_SIZE_VER0);
}

// A string of which the kernel takes only the start.
SHAPE(shape_thread_name)
{
    enum { LONGEST = 15 };
    uint64_t length = 1;
    while (length < LONGEST && guest_integer(value + length - 1, 1))
        length++;
    visit_reads(visit, "", value, length);
}

SHAPE(shape_filter_program)
{
    if (READS_MEMBER(visit, value, struct sock_fprog, len) &&
        visit_reads(visit, ".filter", value + offsetof(struct sock_fprog, filter), sizeof(uint64_t)))
        visit_reads(visit, ".filter[]", guest_integer(value + offsetof(struct sock_fprog, filter), sizeof(uint64_t)),
                    GUEST_MEMBER(value, struct sock_fprog, len) * sizeof(struct sock_filter));
}

// One struct iovec, whose length the kernel cuts to what it wrote.
SHAPE(shape_register_set)
{
    visit_vector(visit, "[]", value, 1, VECTOR_FILLED, UINT64_MAX);
}

// The buffers of process_vm_writev, which are ours only if it names this process.
SHAPE(shape_remote_vector)
{
    shape_in(visit, value);
    if (visit->is_after && (pid_t)visit_value(visit, 1) == getpid())
        shape_vector_out(visit, value);
}

// Pages that are dropped come back as zeros, or as the file's contents.
SHAPE(shape_advised_pages)
{
    enum { DONT_NEED_LOCKED = 24 };
    int advice = (int)visit_value(visit, 3);
    if (visit_succeeded(visit) && (advice == MADV_DONTNEED || advice == MADV_REMOVE || advice == DONT_NEED_LOCKED))
        visit_wrote(visit, value, align_up(visit_value(visit, 2), process.page_size));
}

SHAPE(shape_fixed_address)
{
    (void)value;
    if (visit_value(visit, 4) & MREMAP_FIXED)
        visit_scalar(visit);
}

SHAPE(shape_residency)
{
    visit_writes(visit, "", value, align_up(visit_value(visit, 2), process.page_size) / process.page_size, UINT64_MAX);
}

SHAPE(shape_queue_message_in)
{
    visit_reads(visit, "->mtype", value, sizeof(long));
    visit_reads(visit, "->mtext", value + sizeof(long), visit_value(visit, 3));
}

SHAPE(shape_queue_message_out)
{
    visit_writes(visit, "->mtype", value, sizeof(long), sizeof(long));
    visit_writes(visit, "->mtext", value + sizeof(long), visit_value(visit, 3), visit->result);
}

SHAPE(shape_queue_attributes)
{
    if ((visit_value(visit, 2) & O_CREAT) && visit_scalar(visit) && value) {
        READS_MEMBER(visit, value, struct mq_attr, mq_maxmsg);
        READS_MEMBER(visit, value, struct mq_attr, mq_msgsize);
    }
}

static uint64_t semaphore_values_size(const struct syscall_visit *visit)
{
    struct semid_ds status = {0};
    return semctl((int)visit_value(visit, 1), 0, IPC_STAT, &status) < 0 ? 0 : status.sem_nsems * sizeof(short);
}

SHAPE(shape_semaphores_in)
{
    if (visit->reports)
        visit_reads(visit, "", value, semaphore_values_size(visit));
}

SHAPE(shape_semaphores_out)
{
    visit_writes(visit, "", value, semaphore_values_size(visit), UINT64_MAX);
}
