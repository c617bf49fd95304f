// build: gcc -O2 -g
// The same from GCC.
#include "compiled_idioms.c" // NOLINT(bugprone-suspicious-include): the same case, built another way
