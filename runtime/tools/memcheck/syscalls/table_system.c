// The calls on the machine as a whole: its description, mounts, modules, keys and security.
#include <linux/keyctl.h>
#include <linux/mount.h>
#include <linux/quota.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"

// Older headers lack this.
#ifndef KEYCTL_CAPABILITIES
#define KEYCTL_CAPABILITIES 31
#endif

enum { LOG_READ = 2, LOG_READ_ALL, LOG_READ_AND_CLEAR };
enum { FILE_SYSTEM_BY_NAME = 1 };

// clang-format off
static const struct command syslog_commands[] = {
    COMMAND(LOG_READ, OUT_RESULT(bufp, char, 3), INT(len)),
    COMMAND(LOG_READ_ALL, OUT_RESULT(bufp, char, 3), INT(len)),
    COMMAND(LOG_READ_AND_CLEAR, OUT_RESULT(bufp, char, 3), INT(len)),
    {0},
};

static const struct command sysfs_commands[] = {COMMAND(FILE_SYSTEM_BY_NAME, STRING(fsname)), {0}};

#define QUOTA_COMMAND(command, ...) COMMAND((uint32_t)(command) << SUBCMDSHIFT, __VA_ARGS__)
static const struct command quota_commands[] = {
    QUOTA_COMMAND(Q_GETFMT, OUT(addr, uint32_t)),
    QUOTA_COMMAND(Q_GETINFO, OUT(addr, struct if_dqinfo)),
    QUOTA_COMMAND(Q_GETQUOTA, OUT(addr, struct if_dqblk)),
    QUOTA_COMMAND(Q_GETNEXTQUOTA, OUT(addr, struct if_nextdqblk)),
    {0},
};

static const struct command keyctl_commands[] = {
    COMMAND(KEYCTL_JOIN_SESSION_KEYRING, STRING(name, OPTIONAL)),
    COMMAND(KEYCTL_UPDATE, INT(key), IN_ARRAY(payload, char, 4, OPTIONAL), LONG(plen)),
    COMMAND(KEYCTL_INSTANTIATE, INT(key), IN_ARRAY(payload, char, 4, OPTIONAL), LONG(plen)),
    COMMAND(KEYCTL_SEARCH, INT(keyring), STRING(type), STRING(description)),
    COMMAND(KEYCTL_DESCRIBE, INT(key), OUT_RESULT(buffer, char, 4, OPTIONAL), LONG(buflen)),
    COMMAND(KEYCTL_READ, INT(key), OUT_RESULT(buffer, char, 4, OPTIONAL), LONG(buflen)),
    COMMAND(KEYCTL_GET_SECURITY, INT(key), OUT_RESULT(buffer, char, 4, OPTIONAL), LONG(buflen)),
    COMMAND(KEYCTL_CAPABILITIES, OUT_ARRAY(buffer, char, 3, OPTIONAL), LONG(buflen)),
    {0},
};

static const struct command fsconfig_commands[] = {
    COMMAND(FSCONFIG_SET_FLAG, STRING(key)),
    COMMAND(FSCONFIG_SET_STRING, STRING(key), STRING(value)),
    COMMAND(FSCONFIG_SET_BINARY, STRING(key), IN_ARRAY(value, char, 5), INT(aux)),
    COMMAND(FSCONFIG_SET_PATH, STRING(key), STRING(value), INT(aux)),
    COMMAND(FSCONFIG_SET_PATH_EMPTY, STRING(key), STRING(value), INT(aux)),
    COMMAND(FSCONFIG_SET_FD, STRING(key), UNUSED, INT(aux)),
    {0},
};

// These requests start with their own size, and are at least this long.
#define LISTING_REQUEST IN(req, uint64_t[3])

const struct syscall_row system_rows[] = {
    CALL(uname, OUT(buf, struct utsname)),
    CALL(sysinfo, OUT(info, struct sysinfo)),
    CALL(getrandom, OUT_RESULT(buf, char, 2), LONG(buflen), INT(flags)),
    CALL(sethostname, IN_ARRAY(name, char, 2), INT(len)),
    CALL(setdomainname, IN_ARRAY(name, char, 2), INT(len)),
    MULTIPLEXER(syslog, syslog_commands, 1, ~0U, INT(type)),
    CALL(acct, STRING(filename, OPTIONAL)),
    CALL(vhangup),
    CALL(reboot, INT(magic1), INT(magic2), INT(cmd)),
    CALL(kexec_load, LONG(entry), LONG(nr_segments), IN_ARRAY(segments, uint64_t[4], 2), LONG(flags)),
    CALL(kexec_file_load, INT(kernel_fd), INT(initrd_fd), LONG(cmdline_len), IN_ARRAY(cmdline, char, 3), LONG(flags)),
    CALL(swapon, STRING(path), INT(flags)), CALL(swapoff, STRING(path)),
    CALL(bpf, INT(cmd), POINTER(attr, shape_bpf_attributes, .flags = OPTIONAL | REMEMBERS), INT(size)),
    CALL(lookup_dcookie, LONG(cookie), OUT_RESULT(buf, char, 3), LONG(len)),
    NEW_CALL(470, listns, LISTING_REQUEST, OUT_RESULT(ns_ids, uint64_t, 3), LONG(nr_ns_ids), INT(flags)),
    NEW_CALL(471, rseq_slice_yield),

    // Mounts
    NEW_CALL(472, fchroot, INT(fd), INT(flags)),
    CALL(mount, STRING(source, OPTIONAL), STRING(target), STRING(type, OPTIONAL), LONG(flags), LONG(data)),
    CALL(umount2, STRING(path), INT(flags)),
    CALL(pivot_root, STRING(new_root), STRING(put_old)),
    CALL(open_tree, INT(dfd), STRING(filename), INT(flags)),
    NEW_CALL(467, open_tree_attr, INT(dfd), STRING(filename), INT(flags), IN_ARRAY(uattr, char, 5, OPTIONAL), LONG(usize)),
    CALL(move_mount, INT(from_dfd), STRING(from_pathname, OPTIONAL), INT(to_dfd), STRING(to_pathname, OPTIONAL), INT(flags)),
    CALL(mount_setattr, INT(dfd), STRING(path), INT(flags), IN_ARRAY(attr, char, 5), LONG(size)),
    CALL(fsopen, STRING(fs_name), INT(flags)),
    MULTIPLEXER(fsconfig, fsconfig_commands, 2, ~0U, INT(fd), INT(cmd)),
    CALL(fsmount, INT(fd), INT(flags), INT(attr_flags)),
    CALL(fspick, INT(dfd), STRING(path), INT(flags)),
    NEW_CALL(457, statmount, LISTING_REQUEST, ARRAY(buf, shape_sized_output, char, 3), LONG(bufsize), INT(flags)),
    NEW_CALL(458, listmount, LISTING_REQUEST, OUT_RESULT(mnt_ids, uint64_t, 3), LONG(nr_mnt_ids), INT(flags)),
    MULTIPLEXER(sysfs, sysfs_commands, 1, ~0U, INT(option)),
    MULTIPLEXER(quotactl, quota_commands, 1, ~(uint32_t)SUBCMDMASK, INT(cmd), STRING(special, OPTIONAL), INT(id)),
    MULTIPLEXER(quotactl_fd, quota_commands, 2, ~(uint32_t)SUBCMDMASK, INT(fd), INT(cmd), INT(id)),

    // Modules
    CALL(init_module, IN_ARRAY(umod, char, 2), LONG(len), STRING(uargs)),
    CALL(finit_module, INT(fd), STRING(params), INT(flags)),
    CALL(delete_module, STRING(name_user), INT(flags)),
    CALL(uselib, STRING(library)),

    // Keys and security modules
    CALL(add_key, STRING(type), STRING(description, OPTIONAL), IN_ARRAY(payload, char, 4, OPTIONAL), LONG(plen), INT(keyring)),
    CALL(request_key, STRING(type), STRING(description), STRING(callout_info, OPTIONAL), INT(keyring)),
    MULTIPLEXER(keyctl, keyctl_commands, 1, ~0U, INT(option)),
    CALL(landlock_create_ruleset, IN_ARRAY(attr, char, 2, OPTIONAL), LONG(size), INT(flags)),
    CALL(landlock_add_rule, INT(ruleset_fd), INT(rule_type), IN(rule_attr, uint32_t[3]), INT(flags)),
    CALL(landlock_restrict_self, INT(ruleset_fd), INT(flags)),
    NEW_CALL(459, lsm_get_self_attr, INT(attr), OUT_WITH_LENGTH(ctx, OPTIONAL), LONG(size), INT(flags)),
    NEW_CALL(460, lsm_set_self_attr, INT(attr), OPAQUE(ctx, 3), INT(size), INT(flags)),
    NEW_CALL(461, lsm_list_modules, OUT_WITH_LENGTH(ids), LONG(size), INT(flags)),

    // These have numbers and nothing behind them.
    CALL(_sysctl), CALL(create_module), CALL(get_kernel_syms), CALL(query_module), CALL(nfsservctl), CALL(getpmsg),
    CALL(putpmsg), CALL(afs_syscall), CALL(tuxcall),
    {0},
};
// clang-format on
