// The ioctl requests whose numbers give no size, a wrong one, or not the whole story. Only the kernel's headers
// are used, because libc has its own, larger struct termios.
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <sys/socket.h>

#include <linux/ethtool.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/hdreg.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/if_tun.h>
#include <linux/kd.h>
#include <linux/loop.h>
#include <linux/nsfs.h>
#include <linux/perf_event.h>
#include <linux/serial.h>
#include <linux/sockios.h>
#include <linux/vt.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

// Older headers lack these.
#ifndef SIOCGSTAMP_OLD
#define SIOCGSTAMP_OLD 0x8906
#endif
#ifndef SIOCGSTAMPNS_OLD
#define SIOCGSTAMPNS_OLD 0x8907
#endif

static SHAPE(shape_interface_name)
{
    visit_reads_string(visit, "", value);
}

// The name goes in, and `size` bytes of the union come back.
static SHAPE(shape_interface_query)
{
    if (visit_reads_string(visit, "", value))
        visit_writes(visit, "", value + offsetof(struct ifreq, ifr_ifru), visit->argument->size, UINT64_MAX);
}

static SHAPE(shape_interface_by_index)
{
    if (visit_reads(visit, "", value + offsetof(struct ifreq, ifr_ifindex), sizeof(int)))
        visit_writes(visit, "", value, IFNAMSIZ, IFNAMSIZ);
}

static SHAPE(shape_interface_list)
{
    uint64_t buffer_field = value + offsetof(struct ifconf, ifc_buf);
    uint64_t buffer = guest_integer(buffer_field, sizeof buffer);
    if (visit_reads(visit, ".ifc_buf", buffer_field, sizeof buffer) && buffer &&
        READS_MEMBER(visit, value, struct ifconf, ifc_len))
        visit_writes(visit, ".ifc_buf", buffer, GUEST_MEMBER(value, struct ifconf, ifc_len), UINT64_MAX);
    if (visit_succeeded(visit))
        WROTE_MEMBER(visit, value, struct ifconf, ifc_len);
}

static uint64_t ethtool_answer_size(uint64_t data)
{
    enum { LINK_MODE_MASKS = 3 };
    switch (guest_integer(data, sizeof(uint32_t))) {
    case ETHTOOL_GSET:
        return sizeof(struct ethtool_cmd);
    case ETHTOOL_GDRVINFO:
        return sizeof(struct ethtool_drvinfo);
    case ETHTOOL_GWOL:
        return sizeof(struct ethtool_wolinfo);
    case ETHTOOL_GCOALESCE:
        return sizeof(struct ethtool_coalesce);
    case ETHTOOL_GRINGPARAM:
        return sizeof(struct ethtool_ringparam);
    case ETHTOOL_GPAUSEPARAM:
        return sizeof(struct ethtool_pauseparam);
    case ETHTOOL_GCHANNELS:
        return sizeof(struct ethtool_channels);
    case ETHTOOL_GET_TS_INFO:
        return sizeof(struct ethtool_ts_info);
    case ETHTOOL_GPERMADDR:
        return sizeof(struct ethtool_perm_addr) + GUEST_MEMBER(data, struct ethtool_perm_addr, size);
    case ETHTOOL_GSTRINGS:
        return sizeof(struct ethtool_gstrings) + GUEST_MEMBER(data, struct ethtool_gstrings, len) * ETH_GSTRING_LEN;
    case ETHTOOL_GSTATS:
        return sizeof(struct ethtool_stats) + GUEST_MEMBER(data, struct ethtool_stats, n_stats) * sizeof(uint64_t);
    case ETHTOOL_GLINKSETTINGS: {
        int8_t words = (int8_t)GUEST_MEMBER(data, struct ethtool_link_settings, link_mode_masks_nwords);
        return sizeof(struct ethtool_link_settings) + (words > 0 ? words * sizeof(uint32_t) * LINK_MODE_MASKS : 0);
    }
    default:
        return sizeof(struct ethtool_value);
    }
}

static SHAPE(shape_ethtool)
{
    uint64_t data = guest_integer(value + offsetof(struct ifreq, ifr_data), sizeof data);
    if (visit_reads_string(visit, "", value) && visit_reads(visit, ".cmd", data, sizeof(uint32_t)) &&
        visit_succeeded(visit))
        visit_wrote(visit, data, ethtool_answer_size(data));
}

static SHAPE(shape_extent_map)
{
    static const struct field inputs[] = {FIELD(struct fiemap, fm_start),
                                          FIELD(struct fiemap, fm_length),
                                          FIELD(struct fiemap, fm_flags),
                                          FIELD(struct fiemap, fm_extent_count),
                                          {0}};
    if (!visit_reads_fields(visit, value, inputs))
        return;
    uint64_t room = GUEST_MEMBER(value, struct fiemap, fm_extent_count) * sizeof(struct fiemap_extent);
    uint64_t used = GUEST_MEMBER(value, struct fiemap, fm_mapped_extents) * sizeof(struct fiemap_extent);
    visit_writes(visit, "", value, sizeof(struct fiemap) + room, sizeof(struct fiemap) + used);
}

static const struct field terminal_fields[] = {FIELD(struct termios, c_iflag),
                                               FIELD(struct termios, c_oflag),
                                               FIELD(struct termios, c_cflag),
                                               FIELD(struct termios, c_lflag),
                                               {0}};
static const struct field window_fields[] = {FIELD(struct winsize, ws_row), FIELD(struct winsize, ws_col), {0}};
static const struct field no_fields[] = {{0}};

// clang-format off
#define GETS(request, type) {request, #request, {{#request, shape_out, 8, .size = sizeof(type)}}}
#define SETS(request, type) {request, #request, {{#request, shape_in, 8, .size = sizeof(type)}}}
#define SETS_FIELDS(request, type, list) {request, #request, {{#request, shape_in, 8, .size = sizeof(type), .fields = (list)}}}
#define TAKES_INT(request) {request, #request, {INT(arg)}}
#define SHAPED(request, function) {request, #request, {{#request, function, .width = 8}}}
#define ASKS_INTERFACE(request, type) {request, #request, {{#request, shape_interface_query, 8, .size = sizeof(type)}}}

const struct command ioctl_commands[] = {
    // Any file
    GETS(FIONREAD, int), SETS(FIONBIO, int), SETS(FIOASYNC, int), GETS(FIOQSIZE, int64_t),
    COMMAND(FIOCLEX), COMMAND(FIONCLEX),

    // Terminals
    GETS(TCGETS, struct termios), GETS(TCGETA, struct termio), GETS(TIOCGLCKTRMIOS, struct termios),
    SETS_FIELDS(TCSETS, struct termios, terminal_fields), SETS_FIELDS(TCSETSW, struct termios, terminal_fields),
    SETS_FIELDS(TCSETSF, struct termios, terminal_fields), SETS_FIELDS(TIOCSLCKTRMIOS, struct termios, terminal_fields),
    SETS_FIELDS(TCSETA, struct termio, no_fields), SETS_FIELDS(TCSETAW, struct termio, no_fields),
    SETS_FIELDS(TCSETAF, struct termio, no_fields),
    GETS(TIOCGWINSZ, struct winsize), SETS_FIELDS(TIOCSWINSZ, struct winsize, window_fields),
    GETS(TIOCGPGRP, pid_t), SETS(TIOCSPGRP, pid_t), GETS(TIOCGSID, pid_t), GETS(TIOCOUTQ, int), SETS(TIOCSTI, char),
    GETS(TIOCMGET, int), SETS(TIOCMSET, int), SETS(TIOCMBIS, int), SETS(TIOCMBIC, int),
    GETS(TIOCGETD, int), SETS(TIOCSETD, int), GETS(TIOCGSOFTCAR, int), SETS(TIOCSSOFTCAR, int), SETS(TIOCPKT, int),
    GETS(TIOCGSERIAL, struct serial_struct), SETS_FIELDS(TIOCSSERIAL, struct serial_struct, no_fields),
    GETS(TIOCGICOUNT, struct serial_icounter_struct), GETS(TIOCSERGETLSR, int),
    TAKES_INT(TCSBRK), TAKES_INT(TCSBRKP), TAKES_INT(TCXONC), TAKES_INT(TCFLSH), TAKES_INT(TIOCSIG),
    TAKES_INT(TIOCGPTPEER), TAKES_INT(TIOCMIWAIT),
    COMMAND(TIOCSCTTY), COMMAND(TIOCNOTTY), COMMAND(TIOCEXCL), COMMAND(TIOCNXCL), COMMAND(TIOCCONS), COMMAND(TIOCSBRK),
    COMMAND(TIOCCBRK), COMMAND(TIOCVHANGUP),
    GETS(KDGKBTYPE, char), GETS(KDGETMODE, int), GETS(KDGKBMODE, int), GETS(KDGETLED, char),
    GETS(VT_GETMODE, struct vt_mode), GETS(VT_GETSTATE, struct vt_stat), GETS(VT_OPENQRY, int),

    // Sockets and network interfaces
    GETS(SIOCATMARK, int), GETS(SIOCGPGRP, int), SETS(SIOCSPGRP, int), GETS(FIOGETOWN, int), SETS(FIOSETOWN, int),
    GETS(SIOCGSTAMP_OLD, struct timeval), GETS(SIOCGSTAMPNS_OLD, struct timespec), GETS(SIOCOUTQNSD, int),
    SHAPED(SIOCGIFCONF, shape_interface_list), SHAPED(SIOCGIFNAME, shape_interface_by_index),
    SHAPED(SIOCETHTOOL, shape_ethtool),
    ASKS_INTERFACE(SIOCGIFFLAGS, short), ASKS_INTERFACE(SIOCGIFINDEX, int), ASKS_INTERFACE(SIOCGIFMTU, int),
    ASKS_INTERFACE(SIOCGIFMETRIC, int), ASKS_INTERFACE(SIOCGIFTXQLEN, int), ASKS_INTERFACE(SIOCGIFMAP, struct ifmap),
    ASKS_INTERFACE(SIOCGIFADDR, struct sockaddr), ASKS_INTERFACE(SIOCGIFDSTADDR, struct sockaddr),
    ASKS_INTERFACE(SIOCGIFBRDADDR, struct sockaddr), ASKS_INTERFACE(SIOCGIFNETMASK, struct sockaddr),
    ASKS_INTERFACE(SIOCGIFHWADDR, struct sockaddr), ASKS_INTERFACE(SIOCGMIIPHY, uint16_t[4]),
    ASKS_INTERFACE(SIOCGMIIREG, uint16_t[4]),
    SHAPED(SIOCSIFFLAGS, shape_interface_name), SHAPED(SIOCSIFMTU, shape_interface_name),
    SHAPED(SIOCSIFADDR, shape_interface_name), SHAPED(SIOCSIFDSTADDR, shape_interface_name),
    SHAPED(SIOCSIFBRDADDR, shape_interface_name), SHAPED(SIOCSIFNETMASK, shape_interface_name),
    SHAPED(SIOCSIFHWADDR, shape_interface_name), SHAPED(SIOCSIFTXQLEN, shape_interface_name),
    GETS(SIOCGARP, struct arpreq), GETS(TUNSETIFF, struct ifreq), GETS(TUNGETIFF, struct ifreq),
    TAKES_INT(TUNSETPERSIST), TAKES_INT(TUNSETOWNER), TAKES_INT(TUNSETGROUP), TAKES_INT(TUNSETOFFLOAD),

    // File systems. The first four declare a long and use an int.
    GETS(FS_IOC_GETFLAGS, int), SETS(FS_IOC_SETFLAGS, int), GETS(FS_IOC_GETVERSION, int), SETS(FS_IOC_SETVERSION, int),
    GETS(FIGETBSZ, int), COMMAND(FIBMAP, IN_OUT(FIBMAP, int)), SHAPED(FS_IOC_FIEMAP, shape_extent_map),
    TAKES_INT(FICLONE), COMMAND(FIFREEZE), COMMAND(FITHAW),

    // Block devices
    GETS(BLKGETSIZE, long), GETS(BLKSSZGET, int), GETS(BLKBSZGET, int), SETS(BLKBSZSET, int), GETS(BLKPBSZGET, int),
    GETS(BLKIOMIN, int), GETS(BLKIOOPT, int), GETS(BLKALIGNOFF, int), GETS(BLKROGET, int), SETS(BLKROSET, int),
    GETS(BLKRAGET, long), GETS(BLKSECTGET, short), GETS(BLKROTATIONAL, short), GETS(BLKDISCARDZEROES, int),
    SETS(BLKDISCARD, uint64_t[2]), SETS(BLKZEROOUT, uint64_t[2]), COMMAND(BLKFLSBUF), COMMAND(BLKRRPART),
    GETS(HDIO_GETGEO, struct hd_geometry), GETS(LOOP_GET_STATUS64, struct loop_info64),
    SETS(LOOP_SET_STATUS64, struct loop_info64), TAKES_INT(LOOP_SET_FD), COMMAND(LOOP_CLR_FD), COMMAND(LOOP_CTL_GET_FREE),

    // Performance counters and namespaces
    COMMAND(PERF_EVENT_IOC_ENABLE), COMMAND(PERF_EVENT_IOC_DISABLE), COMMAND(PERF_EVENT_IOC_RESET),
    TAKES_INT(PERF_EVENT_IOC_REFRESH), TAKES_INT(PERF_EVENT_IOC_SET_OUTPUT), TAKES_INT(PERF_EVENT_IOC_SET_BPF),
    SHAPED(PERF_EVENT_IOC_SET_FILTER, shape_string),
    COMMAND(NS_GET_USERNS), COMMAND(NS_GET_PARENT), COMMAND(NS_GET_NSTYPE), GETS(NS_GET_OWNER_UID, uid_t),
    {0},
};
// clang-format on
