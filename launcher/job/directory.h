// Chooses and claims the run directory of a launch.
#pragma once

#include "common/options.h"
#include "launcher/site/placement.h"

// Claims the directory that --out-dir names or else, since the name was then mpigrind's choice, the first of
// mpigrind.out.ID, mpigrind.out.ID.1 and so on that is free. It refuses if there is none. It sets the options'
// out_dir, token and spare, and returns whether the directory is new.
bool directory_claim(struct options *options, struct launch_identity identity, long rank);

// The same for a rank on a host that does not see the directory of the mpigrind above it.
void directory_claim_on_this_host(struct options *options, long rank);
