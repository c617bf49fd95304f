// The calls on mappings, NUMA placement, futexes and IPC. The core tells the tools about mappings itself.
#include <linux/futex.h>
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/uio.h>

#include "runtime/tools/memcheck/syscalls/shapes.h"

// Older headers lack this.
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

enum { IPC_COMMAND_MASK = 0xff, FUTEX_WAITER_SIZE = 24 };

// clang-format off
#define WORD IN(futex, uint32_t)
#define TIMEOUT IN(timeout, struct timespec, OPTIONAL)

// A wake never reads its word, which may have been freed by then.
static const struct command futex_commands[] = {
    COMMAND(FUTEX_WAIT, WORD, INT(op), INT(val), TIMEOUT),
    COMMAND(FUTEX_WAIT_BITSET, WORD, INT(op), INT(val), TIMEOUT, UNUSED, INT(val3)),
    COMMAND(FUTEX_WAKE, LONG(futex), INT(op), INT(val)),
    COMMAND(FUTEX_WAKE_BITSET, LONG(futex), INT(op), INT(val), UNUSED, UNUSED, INT(val3)),
    COMMAND(FUTEX_WAKE_OP, LONG(futex), INT(op), INT(val), INT(val2), OUT(futex2, uint32_t), INT(val3)),
    COMMAND(FUTEX_REQUEUE, LONG(futex), INT(op), INT(val), INT(val2), LONG(futex2)),
    COMMAND(FUTEX_CMP_REQUEUE, WORD, INT(op), INT(val), INT(val2), LONG(futex2), INT(val3)),
    COMMAND(FUTEX_CMP_REQUEUE_PI, WORD, INT(op), INT(val), INT(val2), LONG(futex2), INT(val3)),
    COMMAND(FUTEX_WAIT_REQUEUE_PI, WORD, INT(op), INT(val), TIMEOUT, LONG(futex2)),
    COMMAND(FUTEX_LOCK_PI, WORD, INT(op), UNUSED, TIMEOUT),
    COMMAND(FUTEX_LOCK_PI2, WORD, INT(op), UNUSED, TIMEOUT),
    COMMAND(FUTEX_TRYLOCK_PI, WORD, INT(op)),
    COMMAND(FUTEX_UNLOCK_PI, WORD, INT(op)),
    {0},
};

// Each of the three structures starts with a struct ipc_perm.
static const struct field owner_fields[] = {
    FIELD(struct ipc_perm, uid), FIELD(struct ipc_perm, gid), {".mode", offsetof(struct ipc_perm, mode), sizeof(short)}, {0},
};

static const struct command shmctl_commands[] = {
    COMMAND(IPC_STAT, OUT(buf, struct shmid_ds)), COMMAND(SHM_STAT, OUT(buf, struct shmid_ds)),
    COMMAND(SHM_STAT_ANY, OUT(buf, struct shmid_ds)), COMMAND(IPC_SET, IN_FIELDS(buf, struct shmid_ds, owner_fields)),
    COMMAND(IPC_INFO, OUT(buf, struct shminfo)), COMMAND(SHM_INFO, OUT(buf, struct shm_info)),
    {0},
};

static const struct command msgctl_commands[] = {
    COMMAND(IPC_STAT, OUT(buf, struct msqid_ds)), COMMAND(MSG_STAT, OUT(buf, struct msqid_ds)),
    COMMAND(MSG_STAT_ANY, OUT(buf, struct msqid_ds)), COMMAND(IPC_SET, IN_FIELDS(buf, struct msqid_ds, owner_fields)),
    COMMAND(IPC_INFO, OUT(buf, struct msginfo)), COMMAND(MSG_INFO, OUT(buf, struct msginfo)),
    {0},
};

static const struct command semctl_commands[] = {
    COMMAND(IPC_STAT, OUT(arg, struct semid_ds)), COMMAND(SEM_STAT, OUT(arg, struct semid_ds)),
    COMMAND(SEM_STAT_ANY, OUT(arg, struct semid_ds)), COMMAND(IPC_SET, IN_FIELDS(arg, struct semid_ds, owner_fields)),
    COMMAND(IPC_INFO, OUT(arg, struct seminfo)), COMMAND(SEM_INFO, OUT(arg, struct seminfo)),
    COMMAND(GETALL, POINTER(arg, shape_semaphores_out)), COMMAND(SETALL, POINTER(arg, shape_semaphores_in)),
    COMMAND(SETVAL, INT(arg)),
    {0},
};

static const struct field queue_flag_fields[] = {FIELD(struct mq_attr, mq_flags), {0}};

#define NODES_IN(label, position) ARRAY(label, shape_nodes_in, char, position, OPTIONAL)

const struct syscall_row memory_rows[] = {
    // Mappings. Libraries probe for free addresses with msync, so no range here need be addressable.
    CALL(mmap, LONG(start), LONG(length), INT(prot), INT(flags), INT(fd), LONG(offset)),
    CALL(munmap, LONG(start), LONG(length)),
    CALL(mprotect, LONG(addr), LONG(len), INT(prot)),
    CALL(mremap, LONG(old_addr), LONG(old_size), LONG(new_size), INT(flags), SOMETIMES(new_addr, 8, shape_fixed_address)),
    CALL(brk, LONG(end_data_segment)),
    CALL(msync, LONG(start), LONG(length), INT(flags)),
    CALL(madvise, POINTER(start, shape_advised_pages), LONG(length), INT(advice)),
    CALL(process_madvise, INT(pidfd), IN_ARRAY(iovec, struct iovec, 3), LONG(vlen), INT(advice), INT(flags)),
    CALL(mincore, LONG(start), LONG(length), POINTER(vec, shape_residency)),
    CALL(mlock, LONG(addr), LONG(len)), CALL(mlock2, LONG(addr), LONG(len), INT(flags)), CALL(munlock, LONG(addr), LONG(len)),
    CALL(mlockall, INT(flags)), CALL(munlockall),
    CALL(remap_file_pages, LONG(start), LONG(size), INT(prot), LONG(pgoff), INT(flags)),
    CALL(pkey_mprotect, LONG(addr), LONG(len), INT(prot), INT(pkey)),
    CALL(pkey_alloc, INT(flags), INT(access_rights)), CALL(pkey_free, INT(pkey)),
    CALL(userfaultfd, INT(flags)),
    CALL(membarrier, INT(cmd), INT(flags)),
    CALL(process_mrelease, INT(pidfd), INT(flags)),
    NEW_CALL(453, map_shadow_stack, LONG(addr), LONG(size), INT(flags)),
    NEW_CALL(462, mseal, LONG(addr), LONG(len), LONG(flags)),
    CALL(process_vm_readv, INT(pid), ARRAY(lvec, shape_vector_out, struct iovec, 3), LONG(liovcnt),
         IN_ARRAY(rvec, struct iovec, 5), LONG(riovcnt), LONG(flags)),
    CALL(process_vm_writev, INT(pid), ARRAY(lvec, shape_vector_in, struct iovec, 3), LONG(liovcnt),
         ARRAY(rvec, shape_remote_vector, struct iovec, 5), LONG(riovcnt), LONG(flags)),

    // NUMA
    CALL(mbind, LONG(start), LONG(len), INT(policy), NODES_IN(nodemask, 5), LONG(maxnode), INT(flags)),
    CALL(set_mempolicy, INT(policy), NODES_IN(nodemask, 3), LONG(maxnode)),
    CALL(get_mempolicy, OUT(policy, int, OPTIONAL), ARRAY(nodemask, shape_nodes_out, char, 3, OPTIONAL), LONG(maxnode),
         LONG(addr), INT(flags)),
    CALL(set_mempolicy_home_node, LONG(start), LONG(len), LONG(home_node), LONG(flags)),
    CALL(migrate_pages, INT(pid), LONG(maxnode), NODES_IN(old_nodes, 2), NODES_IN(new_nodes, 2)),
    CALL(move_pages, INT(pid), LONG(nr_pages), IN_ARRAY(pages, uint64_t, 2), IN_ARRAY(nodes, int, 2, OPTIONAL),
         OUT_ARRAY(status, int, 2), INT(flags)),

    // Futexes
    MULTIPLEXER(futex, futex_commands, 2, (uint32_t)FUTEX_CMD_MASK),
    CALL(futex_waitv, IN_ARRAY(waiters, char[FUTEX_WAITER_SIZE], 2), INT(nr_futexes), INT(flags), TIMEOUT),
    NEW_CALL(454, futex_wake, LONG(uaddr), LONG(mask), INT(nr), INT(flags)),
    NEW_CALL(455, futex_wait, WORD, LONG(val), LONG(mask), INT(flags), TIMEOUT),
    NEW_CALL(456, futex_requeue, IN(waiters, char[2][FUTEX_WAITER_SIZE]), INT(flags), INT(nr_wake), INT(nr_requeue)),
    CALL(set_robust_list, LONG(head), LONG(len)),
    CALL(get_robust_list, INT(pid), OUT(head_ptr, uint64_t), OUT(len_ptr, size_t)),

    // System V IPC
    CALL(shmget, INT(key), LONG(size), INT(shmflg)),
    CALL(shmat, INT(shmid), LONG(shmaddr), INT(shmflg)),
    CALL(shmdt, LONG(shmaddr)),
    MULTIPLEXER(shmctl, shmctl_commands, 2, IPC_COMMAND_MASK, INT(shmid), INT(cmd)),
    CALL(semget, INT(key), INT(nsems), INT(semflg)),
    CALL(semtimedop, INT(semid), IN_ARRAY(sops, struct sembuf, 3), INT(nsops), TIMEOUT),
    MULTIPLEXER(semctl, semctl_commands, 3, IPC_COMMAND_MASK, INT(semid), INT(semnum), INT(cmd)),
    CALL(msgget, INT(key), INT(msgflg)),
    CALL(msgsnd, INT(msqid), POINTER(msgp, shape_queue_message_in), LONG(msgsz), INT(msgflg)),
    CALL(msgrcv, INT(msqid), POINTER(msgp, shape_queue_message_out), LONG(msgsz), LONG(msgtyp), INT(msgflg)),
    MULTIPLEXER(msgctl, msgctl_commands, 2, IPC_COMMAND_MASK, INT(msqid), INT(cmd)),

    // POSIX message queues
    CALL(mq_open, STRING(name), INT(oflag), SOMETIMES(mode, 4, shape_creation_mode),
         SOMETIMES(attr, 8, shape_queue_attributes)),
    CALL(mq_unlink, STRING(name)),
    CALL(mq_timedsend, INT(mqdes), IN_ARRAY(msg_ptr, char, 3), LONG(msg_len), INT(msg_prio), TIMEOUT),
    CALL(mq_timedreceive, INT(mqdes), OUT_RESULT(msg_ptr, char, 3), LONG(msg_len), OUT(msg_prio, int, OPTIONAL), TIMEOUT),
    CALL(mq_notify, INT(mqdes), POINTER(notification, shape_signal_event, .flags = OPTIONAL)),
    CALL(mq_getsetattr, INT(mqdes), IN_FIELDS(mqstat, struct mq_attr, queue_flag_fields, OPTIONAL),
         OUT(omqstat, struct mq_attr, OPTIONAL)),
    {0},
};
// clang-format on
