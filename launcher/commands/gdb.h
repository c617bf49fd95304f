// `mpigrind gdb`: GDB on one rank of a live job. Takes the command's name and its words.
#pragma once

int gdb_main(int argc, char **argv);
