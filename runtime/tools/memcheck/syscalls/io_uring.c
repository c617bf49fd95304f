// Follows what a program asks of io_uring. Completions arrive in shared memory with no system call, so an entry is
// checked when it is submitted, and all the room that it offers becomes defined at once.
#include <limits.h>
#include <linux/io_uring.h>
#include <linux/stat.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/uio.h>

#include "runtime/core/lock.h"
#include "runtime/core/space.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/memcheck/syscalls/io_uring.h"
#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

// The kernel's numbers, since its headers may be older than it is.
enum { SETUP_SQE128 = 1 << 10, SETUP_NO_MMAP = 1 << 14, SETUP_NO_SQARRAY = 1 << 16, SETUP_SQ_REWIND = 1 << 20 };
enum { ENTER_REGISTERED_RING = 1 << 4, BUFFER_RING_MMAP = 1, BUFFER_RING_SHIFT = 16 };
enum { REGISTER_BUFFER_RING = 22, UNREGISTER_BUFFER_RING, REGISTER_BUFFER_STATUS = 26, REGISTER_RESIZE = 33 };
enum { OP_RENAMEAT = 35, OP_UNLINKAT, OP_MKDIRAT, OP_SYMLINKAT, OP_LINKAT };
enum { OP_FSETXATTR = 41, OP_SETXATTR, OP_FGETXATTR, OP_GETXATTR, OP_SEND_ZC = 47, OP_SENDMSG_ZC, OP_WAITID = 50 };
enum { OP_EPOLL_WAIT = 59, OP_READV_FIXED, OP_WRITEV_FIXED, OP_PIPE, OP_NOP128, OP_URING_CMD128 };
enum { USER_ADDRESS_OFFSET = 32 }; // in both of the parameters' tables of offsets
#define BUFFER_RING_OFFSET 0x80000000ULL

// As if an entry were a call whose arguments are its addr, addr2 and len.
// clang-format off
#define FILLED OUT_RESULT(sqe.addr, char, 3)
#define SENT IN_ARRAY(sqe.addr, char, 3)
#define FILLED_VECTOR ARRAY(sqe.addr, shape_vector_out, struct iovec, 3)
#define SENT_VECTOR ARRAY(sqe.addr, shape_vector_in, struct iovec, 3)
static const struct command operations[] = {
    COMMAND(IORING_OP_READ, FILLED), COMMAND(IORING_OP_READ_FIXED, FILLED), COMMAND(IORING_OP_RECV, FILLED),
    COMMAND(IORING_OP_PROVIDE_BUFFERS, FILLED),
    COMMAND(IORING_OP_WRITE, SENT), COMMAND(IORING_OP_WRITE_FIXED, SENT), COMMAND(IORING_OP_SEND, SENT),
    COMMAND(OP_SEND_ZC, SENT),
    COMMAND(IORING_OP_READV, FILLED_VECTOR), COMMAND(OP_READV_FIXED, FILLED_VECTOR),
    COMMAND(IORING_OP_WRITEV, SENT_VECTOR), COMMAND(OP_WRITEV_FIXED, SENT_VECTOR),
    COMMAND(IORING_OP_RECVMSG, POINTER(sqe.addr, shape_message_out)),
    COMMAND(IORING_OP_SENDMSG, POINTER(sqe.addr, shape_message_in)),
    COMMAND(OP_SENDMSG_ZC, POINTER(sqe.addr, shape_message_in)),
    COMMAND(IORING_OP_ACCEPT, OUT_WITH_LENGTH(sqe.addr)),
    COMMAND(IORING_OP_CONNECT, POINTER(sqe.addr, shape_socket_address)),
    COMMAND(IORING_OP_STATX, STRING(sqe.addr), OUT(sqe.addr2, struct statx)),
    COMMAND(IORING_OP_OPENAT, STRING(sqe.addr)), COMMAND(IORING_OP_OPENAT2, STRING(sqe.addr)),
    COMMAND(OP_UNLINKAT, STRING(sqe.addr)), COMMAND(OP_MKDIRAT, STRING(sqe.addr)),
    COMMAND(OP_RENAMEAT, STRING(sqe.addr), STRING(sqe.addr2)),
    COMMAND(OP_SYMLINKAT, STRING(sqe.addr), STRING(sqe.addr2)),
    COMMAND(OP_LINKAT, STRING(sqe.addr), STRING(sqe.addr2)),
    COMMAND(OP_SETXATTR, STRING(sqe.addr), IN_ARRAY(sqe.addr2, char, 3)),
    COMMAND(OP_FSETXATTR, STRING(sqe.addr), IN_ARRAY(sqe.addr2, char, 3)),
    COMMAND(OP_GETXATTR, STRING(sqe.addr), OUT_ARRAY(sqe.addr2, char, 3)),
    COMMAND(OP_FGETXATTR, STRING(sqe.addr), OUT_ARRAY(sqe.addr2, char, 3)),
    COMMAND(OP_WAITID, UNUSED, OUT(sqe.addr2, siginfo_t)),
    COMMAND(OP_EPOLL_WAIT, OUT_ARRAY(sqe.addr, struct epoll_event, 3)),
    COMMAND(OP_PIPE, OUT(sqe.addr, int[2])),
    {0},
};
// clang-format on

// Buffers that the program offers through shared memory, for the kernel to choose from.
struct buffer_ring {
    uint64_t address;
    uint32_t entries;
    uint16_t group, flags;
    uint16_t seen; // its tail when it was last looked at
};

struct ring {
    int descriptor;
    struct io_uring_params parameters;
    uint64_t queue, entries; // where they are mapped
    uint32_t seen;
    VECTOR(struct buffer_ring) buffer_rings;
};

static struct lock lock = LOCK_INITIALIZER(LOCK_IO_URINGS);
static VECTOR(struct ring) rings;

static struct ring *ring_of(uint64_t descriptor)
{
    for (size_t i = rings.count; i--;)
        if (rings.items[i].descriptor == (int)descriptor)
            return &rings.items[i];
    return NULL;
}

static void read_parameters(struct ring *ring, uint64_t address)
{
    guest_read(&ring->parameters, address, sizeof ring->parameters);
    if (ring->parameters.flags & SETUP_NO_MMAP) {
        ring->entries = guest_integer(address + offsetof(struct io_uring_params, sq_off) + USER_ADDRESS_OFFSET, 8);
        ring->queue = guest_integer(address + offsetof(struct io_uring_params, cq_off) + USER_ADDRESS_OFFSET, 8);
    }
}

SHAPE(shape_ring_parameters)
{
    if (READS_MEMBER(visit, value, struct io_uring_params, flags))
        visit_writes(visit, "", value, sizeof(struct io_uring_params), UINT64_MAX);
    if (!visit_succeeded(visit))
        return;
    struct ring ring = {.descriptor = (int)visit->result};
    read_parameters(&ring, value);
    lock_acquire(&lock);
    *VECTOR_PUSH(&rings) = ring;
    lock_release(&lock);
    if (ring.parameters.flags & IORING_SETUP_SQPOLL && !mode_is_mpi(visit->thread->mode))
        log_note_once(NOTE_REMARK, "io_uring", call_stack_capture(visit->thread, visit->thread->registers.pc, 0),
                      "what a polling io_uring reads with no call of io_uring_enter may be called uninitialised\n"
                      "  Mark each completed buffer with VALGRIND_MAKE_MEM_DEFINED.");
}

void io_uring_note_mapping(uint64_t address, uint64_t descriptor, uint64_t offset)
{
    lock_acquire(&lock);
    struct ring *ring = ring_of(descriptor);
    if (ring && offset == IORING_OFF_SQ_RING && !ring->queue)
        ring->queue = address;
    else if (ring && offset == IORING_OFF_SQES)
        ring->entries = address;
    for (size_t i = 0; ring && i < ring->buffer_rings.count; i++)
        if (offset == (BUFFER_RING_OFFSET | (uint64_t)ring->buffer_rings.items[i].group << BUFFER_RING_SHIFT))
            ring->buffer_rings.items[i].address = address;
    lock_release(&lock);
}

void io_uring_note_unmapping(uint64_t start, uint64_t size)
{
    lock_acquire(&lock);
    size_t kept = 0;
    for (struct ring *ring = rings.items; ring < rings.items + rings.count; ring++) {
        if (ring->queue && ring->queue - start < size)
            free(ring->buffer_rings.items);
        else
            rings.items[kept++] = *ring;
    }
    rings.count = kept;
    lock_release(&lock);
}

static void visit_entry(const struct syscall_visit *outer, const struct io_uring_sqe *entry, bool reports)
{
    const struct command *operation = command_find(operations, entry->opcode);
    uint64_t count = entry->opcode == IORING_OP_PROVIDE_BUFFERS ? (uint32_t)entry->fd : 1;
    struct syscall call = {.arguments = {entry->addr, entry->addr2, entry->len * count}};
    struct syscall_visit visit = {.thread = outer->thread, .call = &call, .row = outer->row, .result = LONG_MAX};
    for (unsigned pass = 0; operation && pass < 2; pass++) {
        visit.is_after = pass;
        visit.reports = !pass && reports && !(entry->flags & IOSQE_BUFFER_SELECT);
        for (visit.position = 1; visit.position <= 2; visit.position++) {
            visit.argument = &operation->arguments[visit.position - 1];
            visit.name = visit.argument->name;
            if (visit.argument->shape && visit_value(&visit, visit.position))
                visit.argument->shape(&visit, visit_value(&visit, visit.position));
        }
    }
}

static void visit_new_entries(const struct syscall_visit *visit, struct ring *ring, bool is_named)
{
    const struct io_uring_params *parameters = &ring->parameters;
    uint32_t flags = parameters->flags, tail = guest_integer(ring->queue + parameters->sq_off.tail, sizeof tail);
    if (flags & SETUP_SQ_REWIND) {
        ring->seen = 0;
        tail = visit_value(visit, 2);
    }
    // A polling kernel may be done with an entry, and its buffers be gone.
    bool reports = visit->reports && is_named && !(flags & IORING_SETUP_SQPOLL);
    for (uint32_t at = tail - min_u64(tail - ring->seen, parameters->sq_entries); at != tail; at++) {
        uint64_t index = at & (parameters->sq_entries - 1);
        if (!(flags & SETUP_NO_SQARRAY))
            index = guest_integer(ring->queue + parameters->sq_off.array + index * sizeof(uint32_t), sizeof(uint32_t));
        struct io_uring_sqe entry;
        uint64_t place = ring->entries + index * sizeof entry * (flags & SETUP_SQE128 ? 2 : 1);
        if (index >= parameters->sq_entries || !guest_read(&entry, place, sizeof entry))
            continue;
        visit_entry(visit, &entry, reports);
        bool takes_two = !(flags & SETUP_SQE128) && (entry.opcode == OP_NOP128 || entry.opcode == OP_URING_CMD128);
        at += takes_two && at + 1 != tail;
    }
    ring->seen = tail;
}

static void define_new_buffers(struct buffer_ring *ring)
{
    struct {
        uint64_t address;
        uint32_t size;
        uint16_t id, tail; // the ring's tail is in its first entry
    } buffer;
    if (!ring->address || !guest_read(&buffer, ring->address, sizeof buffer))
        return;
    for (uint16_t tail = buffer.tail; ring->seen != tail; ring->seen++)
        if (guest_read(&buffer, ring->address + (ring->seen & (ring->entries - 1)) * sizeof buffer, sizeof buffer))
            shadow_define_received(buffer.address, buffer.size);
}

// A ring that is named by its registered index, or by a copy of its descriptor, could be any.
SHAPE(shape_ring_submission)
{
    lock_acquire(&lock);
    const struct ring *named = visit_value(visit, 4) & ENTER_REGISTERED_RING ? NULL : ring_of(value);
    for (struct ring *ring = rings.items; ring < rings.items + rings.count; ring++) {
        if (!visit->is_after && ring->queue && ring->entries && (!named || ring == named))
            visit_new_entries(visit, ring, named || rings.count == 1);
        for (size_t i = 0; i < ring->buffer_rings.count; i++)
            define_new_buffers(&ring->buffer_rings.items[i]);
    }
    lock_release(&lock);
}

static void register_buffer_ring(struct ring *ring, uint64_t description, bool is_added)
{
    struct buffer_ring buffers = {0};
    guest_read(&buffers, description, offsetof(struct buffer_ring, seen));
    if (buffers.flags & BUFFER_RING_MMAP)
        buffers.address = 0;
    for (size_t i = ring->buffer_rings.count; i--;)
        if (ring->buffer_rings.items[i].group == buffers.group)
            ring->buffer_rings.items[i] = ring->buffer_rings.items[--ring->buffer_rings.count];
    if (is_added)
        *VECTOR_PUSH(&ring->buffer_rings) = buffers;
}

SHAPE(shape_ring_registration)
{
    if (!visit_succeeded(visit))
        return;
    uint32_t operation = visit_value(visit, 2) & INT32_MAX; // the top bit says that the ring is a registered one
    if (operation == REGISTER_BUFFER_STATUS)
        visit_wrote(visit, value + sizeof(uint32_t), sizeof(uint32_t));
    lock_acquire(&lock);
    struct ring *ring = operation == (uint32_t)visit_value(visit, 2) ? ring_of(visit_value(visit, 1)) : NULL;
    if (!ring && rings.count)
        ring = &rings.items[rings.count - 1];
    if (ring && (operation == REGISTER_BUFFER_RING || operation == UNREGISTER_BUFFER_RING))
        register_buffer_ring(ring, value, operation == REGISTER_BUFFER_RING);
    if (ring && operation == REGISTER_RESIZE) {
        visit_wrote(visit, value, sizeof ring->parameters);
        uint32_t flags = ring->parameters.flags;
        ring->queue = ring->entries = 0;
        read_parameters(ring, value);
        ring->parameters.flags = flags;
    }
    lock_release(&lock);
}
