// `mpigrind status` and `mpigrind control`. Each takes its name and its words, and returns the exit status.
#pragma once

int status_main(int argc, char **argv);
int control_main(int argc, char **argv);
