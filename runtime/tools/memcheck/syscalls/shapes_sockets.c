// Shapes for socket addresses, options and messages. All three have padding that the kernel never looks at.
#include <limits.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "runtime/core/space.h"
#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

static const struct {
    sa_family_t family;
    struct field fields[3];
} address_families[] = {
    {AF_INET, {FIELD(struct sockaddr_in, sin_port), FIELD(struct sockaddr_in, sin_addr)}},
    {AF_INET6, {FIELD(struct sockaddr_in6, sin6_port), FIELD(struct sockaddr_in6, sin6_addr)}},
    {AF_NETLINK, {FIELD(struct sockaddr_nl, nl_pid), FIELD(struct sockaddr_nl, nl_groups)}},
    {AF_PACKET, {FIELD(struct sockaddr_ll, sll_protocol), FIELD(struct sockaddr_ll, sll_ifindex)}},
};

static void check_address(struct syscall_visit *visit, uint64_t start, uint64_t length)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_un local;
        struct sockaddr_in6 internet6;
    } address = {0};
    if (!visit->reports || length < sizeof(sa_family_t) || length > sizeof address ||
        !visit_copies(visit, "", start, length) || !READS_MEMBER(visit, start, struct sockaddr, sa_family) ||
        !guest_read(&address, start, length))
        return;
    for (size_t i = 0; i < COUNT_OF(address_families); i++)
        for (const struct field *field = address_families[i].fields; field->name; field++)
            if (address_families[i].family == address.any.ss_family && field->offset + field->size <= length)
                visit_reads(visit, field->name, start + field->offset, field->size);

    if (address.any.ss_family == AF_INET6 && length >= sizeof address.internet6 &&
        IN6_IS_ADDR_LINKLOCAL(&address.internet6.sin6_addr))
        READS_MEMBER(visit, start, struct sockaddr_in6, sin6_scope_id);
    if (address.any.ss_family == AF_UNIX) {
        const char *path = address.local.sun_path;
        size_t room = min_u64(length, sizeof address.local) - offsetof(struct sockaddr_un, sun_path);
        // An abstract name starts with NUL, and every byte of it counts.
        size_t used = *path ? min_u64(strnlen(path, room) + 1, room) : room;
        visit_reads(visit, ".sun_path", start + offsetof(struct sockaddr_un, sun_path), used);
    }
}

SHAPE(shape_socket_address)
{
    check_address(visit, value, visit_count(visit, visit->position + 1));
}

SHAPE(shape_address_length)
{
    (void)value;
    if (visit_value(visit, visit->position - 1))
        visit_scalar(visit);
}

SHAPE(shape_socket_option)
{
    // Larger options hold padded structures, such as a struct sockaddr_storage.
    enum { LARGEST_PLAIN = sizeof(struct ipv6_mreq) };
    int name = (int)visit_value(visit, 2) == SOL_SOCKET ? (int)visit_value(visit, 3) : 0;
    uint64_t length = visit_count(visit, 5);
    if (name == SO_ATTACH_FILTER || name == SO_ATTACH_REUSEPORT_CBPF)
        shape_filter_program(visit, value);
    else if (name == SO_BINDTODEVICE || length > LARGEST_PLAIN)
        visit_copies(visit, "", value, length);
    else
        visit_reads(visit, "", value, length);
}

static void check_control_messages(struct syscall_visit *visit, uint64_t start, uint64_t length)
{
    if (!visit_copies(visit, ".msg_control", start, length))
        return;
    for (uint64_t offset = 0; offset + sizeof(struct cmsghdr) <= length;) {
        uint64_t size = GUEST_MEMBER(start + offset, struct cmsghdr, cmsg_len);
        bool is_valid = size >= sizeof(struct cmsghdr) && size <= length - offset;
        if (!visit_reads(visit, ".msg_control", start + offset, is_valid ? size : sizeof(struct cmsghdr)) || !is_valid)
            return;
        offset += CMSG_ALIGN(size);
    }
}

// Reads a message's header, and checks the members that lead to its parts. Returns false if they are not to be used.
static bool load_header(struct syscall_visit *visit, uint64_t address, struct msghdr *header)
{
    return visit_copies(visit, "", address, sizeof *header) && guest_read(header, address, sizeof *header) &&
           READS_MEMBER(visit, address, struct msghdr, msg_name) &&
           (!header->msg_name || READS_MEMBER(visit, address, struct msghdr, msg_namelen)) &&
           READS_MEMBER(visit, address, struct msghdr, msg_iovlen) &&
           (!header->msg_iovlen ||
            visit_reads(visit, ".msg_iov", address + offsetof(struct msghdr, msg_iov), sizeof(uint64_t))) &&
           READS_MEMBER(visit, address, struct msghdr, msg_controllen) &&
           (!header->msg_controllen || READS_MEMBER(visit, address, struct msghdr, msg_control));
}

SHAPE(shape_message_in)
{
    struct msghdr header;
    if (!visit->reports || !load_header(visit, value, &header))
        return;
    if (header.msg_name)
        check_address(visit, (uint64_t)header.msg_name, header.msg_namelen);
    visit_vector(visit, ".msg_iov[]", (uint64_t)header.msg_iov, header.msg_iovlen, VECTOR_READ, 0);
    if (header.msg_control)
        check_control_messages(visit, (uint64_t)header.msg_control, header.msg_controllen);
}

static void visit_received(struct syscall_visit *visit, uint64_t address, uint64_t received)
{
    // The kernel replaces the room for the name with its whole length, which may be more.
    uint64_t name_room = visit_remember(visit, GUEST_MEMBER(address, struct msghdr, msg_namelen));
    struct msghdr header;
    if (!(visit->reports || visit_succeeded(visit)) || !load_header(visit, address, &header))
        return;
    if (header.msg_name) {
        visit_writes(visit, ".msg_name", (uint64_t)header.msg_name, name_room, header.msg_namelen);
        WROTE_MEMBER(visit, address, struct msghdr, msg_namelen);
    }
    visit_vector(visit, ".msg_iov[]", (uint64_t)header.msg_iov, header.msg_iovlen, VECTOR_FILLED, received);
    if (header.msg_control)
        visit_writes(visit, ".msg_control", (uint64_t)header.msg_control, header.msg_controllen, UINT64_MAX);
    WROTE_MEMBER(visit, address, struct msghdr, msg_controllen);
    WROTE_MEMBER(visit, address, struct msghdr, msg_flags);
}

SHAPE(shape_message_out)
{
    visit_received(visit, value, visit->result);
}

static uint64_t message_count(const struct syscall_visit *visit)
{
    if (visit->is_after)
        return visit_succeeded(visit) ? visit->result : 0;
    return min_u64(visit_count(visit, 3), IOV_MAX);
}

SHAPE(shape_messages_in)
{
    for (uint64_t left = message_count(visit); left--; value += sizeof(struct mmsghdr)) {
        shape_message_in(visit, value);
        WROTE_MEMBER(visit, value, struct mmsghdr, msg_len);
    }
}

SHAPE(shape_messages_out)
{
    for (uint64_t left = message_count(visit); left--; value += sizeof(struct mmsghdr)) {
        visit_received(visit, value, GUEST_MEMBER(value, struct mmsghdr, msg_len));
        WROTE_MEMBER(visit, value, struct mmsghdr, msg_len);
    }
}
