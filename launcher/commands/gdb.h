// `mpigrind gdb`: GDB on one rank of a live job. Takes the words after the command's name.
#pragma once

int gdb_main(char *const *words);
