// The kinds of finding. Their numbers are stored in rank records, so new kinds go at the end.
#pragma once

#include <stdbool.h>

#define FINDING_KINDS(KIND)                                                                                            \
    KIND(INVALID_READ, "InvalidRead")                                                                                  \
    KIND(INVALID_WRITE, "InvalidWrite")                                                                                \
    KIND(INVALID_FREE, "InvalidFree")                                                                                  \
    KIND(MISMATCHED_FREE, "MismatchedFree")                                                                            \
    KIND(INVALID_JUMP, "InvalidJump")                                                                                  \
    KIND(OVERLAP, "Overlap")                                                                                           \
    KIND(UNINIT_CONDITION, "UninitCondition")                                                                          \
    KIND(UNINIT_VALUE, "UninitValue")                                                                                  \
    KIND(SYSCALL_PARAM, "SyscallParam")                                                                                \
    KIND(CLIENT_CHECK, "ClientCheck")                                                                                  \
    KIND(FISHY_VALUE, "FishyValue")                                                                                    \
    KIND(LEAK_DEFINITE, "Leak_DefinitelyLost")                                                                         \
    KIND(LEAK_INDIRECT, "Leak_IndirectlyLost")                                                                         \
    KIND(LEAK_POSSIBLE, "Leak_PossiblyLost")                                                                           \
    KIND(LEAK_REACHABLE, "Leak_StillReachable")                                                                        \
    KIND(MPI_UNINIT_SEND, "MpiUninitSend")                                                                             \
    KIND(MPI_BUFFER_OVERRUN, "MpiBufferOverrun")                                                                       \
    KIND(MPI_PENDING_ACCESS, "MpiPendingAccess")                                                                       \
    KIND(MPI_BUFFER_OVERLAP, "MpiBufferOverlap")                                                                       \
    KIND(MPI_HANDLE_LEAK, "MpiHandleLeak")                                                                             \
    KIND(MPI_DEADLOCK, "MpiDeadlock")                                                                                  \
    KIND(MPI_INVALID_ARGUMENT, "MpiInvalidArgument")                                                                   \
    KIND(MPI_CALL_FAILED, "MpiCallFailed")                                                                             \
    KIND(MPI_TYPE_MISMATCH, "MpiTypeMismatch")                                                                         \
    KIND(MPI_COLLECTIVE_MISMATCH, "MpiCollectiveMismatch")                                                             \
    KIND(MPI_RMA_EPOCH, "MpiRmaEpoch")                                                                                 \
    KIND(MPI_LIFECYCLE, "MpiLifecycle")                                                                                \
    KIND(MPI_THREAD_LEVEL, "MpiThreadLevel")                                                                           \
    KIND(MPI_UNMATCHED_MESSAGE, "MpiUnmatchedMessage")                                                                 \
    KIND(FD_NOT_CLOSED, "FdNotClosed")                                                                                 \
    KIND(FD_BAD_CLOSE, "FdBadClose")                                                                                   \
    KIND(FD_BAD_USE, "FdBadUse")                                                                                       \
    KIND(INVALID_ALIGNMENT, "InvalidAlignment")                                                                        \
    KIND(REALLOC_SIZE_ZERO, "ReallocSizeZero")                                                                         \
    KIND(MPI_BUFFER_TYPE, "MpiBufferType")

#define FINDING_ENUMERATOR(suffix, name) FINDING_##suffix,
enum finding_kind { FINDING_KINDS(FINDING_ENUMERATOR) FINDING_KIND_COUNT };
#undef FINDING_ENUMERATOR

enum severity { SEVERITY_ERROR, SEVERITY_WARNING };

// Why a second stack belongs to a finding.
enum related_role {
    RELATED_ALLOCATED,
    RELATED_FREED,
    RELATED_ORIGIN,
    RELATED_POSTED,
    RELATED_OPENED,
    RELATED_CLOSED,
    RELATED_PEER,
    RELATED_SENT,
    RELATED_ROLE_COUNT
};

static inline const char *finding_kind_name(enum finding_kind kind)
{
#define FINDING_NAME(suffix, name) name,
    static const char *const names[] = {FINDING_KINDS(FINDING_NAME)};
#undef FINDING_NAME
    return names[kind];
}

static inline bool finding_kind_is_leak(enum finding_kind kind)
{
    return kind >= FINDING_LEAK_DEFINITE && kind <= FINDING_LEAK_REACHABLE;
}

// No program does these on purpose.
static inline bool finding_kind_is_invalid_access(enum finding_kind kind)
{
    return kind == FINDING_INVALID_READ || kind == FINDING_INVALID_WRITE || kind == FINDING_INVALID_FREE ||
           kind == FINDING_INVALID_JUMP;
}

static inline const char *related_role_name(enum related_role role)
{
    static const char *const names[] = {"allocated", "freed", "origin", "posted", "opened", "closed", "peer", "sent"};
    return names[role];
}
