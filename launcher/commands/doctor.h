// `mpigrind doctor [program]`: looks for the usual reasons why a run fails or says little.
#pragma once

// `arguments` follow the command's name. Returns the exit status: 1 if there is a problem.
int doctor_main(char *const *arguments);
