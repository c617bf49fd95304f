// See rdma.h.
#include "runtime/tools/memcheck/rdma.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base.h"

bool rdma_is_present(void)
{
    static const char *const devices[] = {"/dev/infiniband", "/dev/hfi1_0", "/dev/cxi0", "/dev/kgni0"};
    static _Atomic enum { UNKNOWN, NO, YES } answer;
    for (size_t i = 0; answer == UNKNOWN && i < COUNT_OF(devices); i++)
        if (!access(devices[i], F_OK))
            answer = YES;
    if (answer == UNKNOWN)
        answer = NO;
    return answer == YES;
}

void rdma_turn_caches_off(void)
{
    static const char *const settings[][2] = {
        {"OMPI_MCA_mpi_leave_pinned", "0"},
        {"FI_MR_CACHE_MAX_COUNT", "0"},
        // Some versions of UCX know only one of the next two, and would warn of the other.
        {"UCX_RCACHE_ENABLE", "n"},
        {"UCX_IB_REG_METHODS", "direct"},
        {"UCX_WARN_UNUSED_ENV_VARS", "n"},
    };
    for (size_t i = 0; rdma_is_present() && i < COUNT_OF(settings); i++)
        if (setenv(settings[i][0], settings[i][1], false))
            fatal("cannot set %s: %m", settings[i][0]);
}
