// `mpigrind doctor [program]`: looks for the usual reasons why a run fails or says little.
#pragma once

// Takes the command's name and its words. Returns the exit status: 1 if there is a problem.
int doctor_main(int argc, char **argv);
