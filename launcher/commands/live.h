// `mpigrind status` and `mpigrind control`. Each takes the words after its name, and returns the exit status.
#pragma once

int status_main(char *const *words);
int control_main(char *const *words);
