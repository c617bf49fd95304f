// Shapes for the calls that open, wait on and transfer to files.
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "runtime/core/space.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

SHAPE(shape_creation_mode)
{
    (void)value;
    uint64_t flags = visit_value(visit, visit->position - 1);
    if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)
        visit_scalar(visit);
}

SHAPE(shape_file_times)
{
    for (int i = 0; i < 2 && visit->reports; i++, value += sizeof(struct timespec)) {
        uint64_t nanoseconds = GUEST_MEMBER(value, struct timespec, tv_nsec);
        if (READS_MEMBER(visit, value, struct timespec, tv_nsec) && nanoseconds != UTIME_NOW &&
            nanoseconds != UTIME_OMIT)
            READS_MEMBER(visit, value, struct timespec, tv_sec);
    }
}

SHAPE(shape_poll_entries)
{
    uint64_t count = visit_count(visit, 2);
    if (visit->is_after && visit->result < 0 && visit->result != -EINTR)
        return;
    // The entries that are there may have faults of their own.
    if (!visit_may_write(visit, "", value, count * sizeof(struct pollfd)))
        count = shadow_find(value, count * sizeof(struct pollfd), SHADOW_NO_WRITE) / sizeof(struct pollfd);
    for (uint64_t entry = value; count--; entry += sizeof(struct pollfd)) {
        if (visit->is_after)
            WROTE_MEMBER(visit, entry, struct pollfd, revents);
        else if (!READS_MEMBER(visit, entry, struct pollfd, fd) || ((int)GUEST_MEMBER(entry, struct pollfd, fd) >= 0 &&
                                                                    !READS_MEMBER(visit, entry, struct pollfd, events)))
            return;
    }
}

// Its data is a union that the kernel only hands back.
SHAPE(shape_epoll_event)
{
    if ((int)visit_value(visit, 2) != EPOLL_CTL_DEL && visit_scalar(visit) &&
        visit_copies(visit, "", value, sizeof(struct epoll_event)))
        visit_reads(visit, "", value, MEMBER_SIZE(struct epoll_event, events));
}

// A pointer to a signal set, and its size.
SHAPE(shape_select_mask)
{
    if (!visit->reports || !visit_reads(visit, "", value, sizeof(uint64_t)))
        return;
    uint64_t set = guest_integer(value, sizeof set);
    if (set)
        visit_reads(visit, "->ss", set, sizeof(kernel_sigset));
}

// vmsplice goes whichever way the pipe's end does.
SHAPE(shape_spliced_vector)
{
    bool is_output = (fcntl((int)visit_value(visit, 1), F_GETFL) & O_ACCMODE) == O_RDONLY;
    visit_vector(visit, "[]", value, visit_count(visit, 3), is_output ? VECTOR_FILLED : VECTOR_READ, visit->result);
}

static uint64_t handle_size(uint64_t handle)
{
    return sizeof(struct file_handle) + GUEST_MEMBER(handle, struct file_handle, handle_bytes);
}

SHAPE(shape_handle_in)
{
    visit_reads(visit, "", value, handle_size(value));
}

SHAPE(shape_handle_out)
{
    if (READS_MEMBER(visit, value, struct file_handle, handle_bytes))
        visit_writes(visit, "", value, handle_size(value), UINT64_MAX);
    // A handle with too little room still gives its size and the mount's id.
    if (visit->is_after && visit->result == -EOVERFLOW)
        visit_wrote(visit, value, sizeof(struct file_handle));
}

SHAPE(shape_mount_id)
{
    enum { UNIQUE_MOUNT_ID = 1 }; // AT_HANDLE_MNT_ID_UNIQUE, from Linux 6.12
    uint64_t size = visit_value(visit, visit->position + 1) & UNIQUE_MOUNT_ID ? sizeof(uint64_t) : sizeof(int);
    visit_writes(visit, "", value, size, size);
    if (visit->is_after && visit->result == -EOVERFLOW)
        visit_wrote(visit, value, size);
}

struct attribute_arguments {
    uint64_t value;
    uint32_t size, flags;
};

SHAPE(shape_attribute_value_in)
{
    struct attribute_arguments attribute;
    if (visit_reads(visit, "", value, sizeof attribute) && guest_read(&attribute, value, sizeof attribute))
        visit_reads(visit, ".value", attribute.value, attribute.size);
}

SHAPE(shape_attribute_value_out)
{
    struct attribute_arguments attribute;
    if (visit_reads(visit, "", value, sizeof attribute) && guest_read(&attribute, value, sizeof attribute))
        visit_writes(visit, ".value", attribute.value, attribute.size, visit->result);
}

// Checks a control block's buffers before it is submitted, or marks the `filled` bytes that it has read.
static void visit_control_block(struct syscall_visit *visit, uint64_t address, uint64_t filled)
{
    struct iocb block;
    if (!visit_copies(visit, "", address, sizeof block) || !guest_read(&block, address, sizeof block))
        return;
    switch (block.aio_lio_opcode) {
    case IOCB_CMD_PREAD:
        visit_writes(visit, ".aio_buf", block.aio_buf, block.aio_nbytes, filled);
        break;
    case IOCB_CMD_PWRITE:
        visit_reads(visit, ".aio_buf", block.aio_buf, block.aio_nbytes);
        break;
    case IOCB_CMD_PREADV:
    case IOCB_CMD_PWRITEV:
        visit_vector(visit, ".aio_buf[]", block.aio_buf, block.aio_nbytes,
                     block.aio_lio_opcode == IOCB_CMD_PREADV ? VECTOR_FILLED : VECTOR_READ, filled);
        break;
    default:
        break;
    }
}

SHAPE(shape_submitted_blocks)
{
    uint64_t count = visit_count(visit, 2);
    if (!visit->reports || (int64_t)count < 0 || !visit_reads(visit, "", value, count * sizeof(uint64_t)))
        return;
    for (uint64_t i = 0; i < count; i++)
        visit_control_block(visit, guest_integer(value + i * sizeof(uint64_t), sizeof(uint64_t)), 0);
}

SHAPE(shape_completed_events)
{
    shape_out_result(visit, value);
    for (long i = 0; visit_succeeded(visit) && i < visit->result; i++) {
        struct io_event event;
        if (guest_read(&event, value + i * sizeof event, sizeof event) && event.res > 0)
            visit_control_block(visit, event.obj, event.res);
    }
}

SHAPE(shape_sized_output)
{
    uint64_t written = visit->is_after ? guest_integer(value, sizeof(uint32_t)) : 0;
    visit_writes(visit, "", value, visit_count(visit, visit->argument->count), written);
}
