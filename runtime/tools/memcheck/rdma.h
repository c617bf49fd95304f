// On a host with an RDMA device, MPI remembers which pages it has shown the device at an address, until it sees libc
// unmap them. Our heap gives pages back unseen, so a later message could be taken from, or put into, the old ones.
#pragma once

#include <stdbool.h>

bool rdma_is_present(void);
// Before the guest's environment is made: turns those caches off, unless the user has set them.
void rdma_turn_caches_off(void);
