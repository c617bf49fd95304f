// The shapes that many calls share: strings, structures, arrays, vectors of buffers and bit sets.
#include "runtime/tools/memcheck/syscalls/shapes.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

static uint64_t times_size(const struct syscall_visit *visit, uint64_t count)
{
    uint64_t size = 0;
    return __builtin_mul_overflow(count, (uint64_t)visit->argument->size, &size) ? UINT64_MAX : size;
}

static uint64_t element_count(const struct syscall_visit *visit)
{
    return visit->argument->count ? visit_count(visit, visit->argument->count) : 1;
}

static uint64_t whole_size(const struct syscall_visit *visit)
{
    return times_size(visit, element_count(visit));
}

static bool has_written(const struct syscall_visit *visit)
{
    if (visit->argument->flags & ON_INTERRUPT)
        return visit->is_after && visit->result == -EINTR;
    return visit_succeeded(visit) && (visit->result > 0 || !(visit->argument->flags & IF_POSITIVE));
}

SHAPE(shape_string)
{
    visit_reads_string(visit, "", value);
}

SHAPE(shape_opaque)
{
    visit_copies(visit, "", value, whole_size(visit));
}

static bool check_input(struct syscall_visit *visit, uint64_t start)
{
    const struct field *fields = visit->argument->fields;
    if (!fields)
        return visit_reads(visit, "", start, whole_size(visit));
    return visit_copies(visit, "", start, whole_size(visit)) && visit_reads_fields(visit, start, fields);
}

SHAPE(shape_in)
{
    check_input(visit, value);
}

SHAPE(shape_out)
{
    visit_may_write(visit, "", value, whole_size(visit));
    if (!has_written(visit))
        return;
    if (!visit->argument->fields)
        visit_wrote(visit, value, whole_size(visit));
    for (const struct field *field = visit->argument->fields; field && field->name; field++)
        visit_wrote(visit, value + field->offset, field->size);
}

SHAPE(shape_in_out)
{
    if (check_input(visit, value))
        visit_writes(visit, "", value, whole_size(visit), whole_size(visit));
}

SHAPE(shape_out_result)
{
    visit_writes(visit, "", value, whole_size(visit), times_size(visit, visit->result));
}

SHAPE(shape_out_with_length)
{
    uint64_t length = visit_value(visit, visit->position + 1);
    int now = (int)guest_integer(length, sizeof(socklen_t));
    uint64_t capacity = visit_remember(visit, now < 0 ? 0 : now);
    if (visit_reads(visit, "len", length, sizeof(socklen_t)))
        visit_writes(visit, "", value, capacity, now);
    if (visit_succeeded(visit))
        visit_wrote(visit, length, sizeof(socklen_t));
}

SHAPE(shape_strings)
{
    for (uint64_t slot = value; visit->reports && visit_reads(visit, "", slot, sizeof slot); slot += sizeof slot) {
        uint64_t string = guest_integer(slot, sizeof string);
        if (!string || !visit_reads_string(visit, "[]", string))
            return;
        visit->index++;
    }
}

void visit_vector(struct syscall_visit *visit, const char *part, uint64_t vector, uint64_t count, enum vector_use use,
                  uint64_t filled)
{
    if (count > IOV_MAX || !(visit->reports || (use == VECTOR_FILLED && visit_succeeded(visit))))
        return;
    if (!visit_copies(visit, "", vector, count * sizeof(struct iovec)))
        return;
    for (visit->index = 0; visit->index < count; visit->index++, vector += sizeof(struct iovec)) {
        struct iovec buffer;
        if (!guest_read(&buffer, vector, sizeof buffer) || !READS_MEMBER(visit, vector, struct iovec, iov_len))
            return;
        if (!buffer.iov_len)
            continue;
        if (!READS_MEMBER(visit, vector, struct iovec, iov_base))
            return;
        if (use == VECTOR_READ && !visit_reads(visit, part, (uint64_t)buffer.iov_base, buffer.iov_len))
            return;
        if (use == VECTOR_FILLED) {
            visit_writes(visit, part, (uint64_t)buffer.iov_base, buffer.iov_len, filled);
            filled -= min_u64(filled, buffer.iov_len);
        }
    }
}

SHAPE(shape_vector_in)
{
    visit_vector(visit, "[]", value, element_count(visit), VECTOR_READ, 0);
}

SHAPE(shape_vector_out)
{
    visit_vector(visit, "[]", value, element_count(visit), VECTOR_FILLED, visit->result);
}

static uint64_t whole_words(uint64_t bits)
{
    return align_up(bits, 64) / CHAR_BIT;
}

// The kernel cuts the count to the size of the descriptor table, so programs get away with passing the limit on
// open files. Only the part that an fd_set holds is checked.
SHAPE(shape_descriptor_set)
{
    uint64_t bits = element_count(visit);
    visit_reads(visit, "", value, min_u64(bits, FD_SETSIZE) / CHAR_BIT);
    if (visit_succeeded(visit))
        visit_wrote(visit, value, whole_words(min_u64(bits, FD_SETSIZE)));
}

static uint64_t node_bits(const struct syscall_visit *visit)
{
    return max_u64(element_count(visit), 1) - 1;
}

SHAPE(shape_nodes_in)
{
    visit_reads(visit, "", value, node_bits(visit) / CHAR_BIT);
}

SHAPE(shape_nodes_out)
{
    visit_writes(visit, "", value, whole_words(node_bits(visit)), UINT64_MAX);
}
