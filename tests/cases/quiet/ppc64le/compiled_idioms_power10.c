// build: gcc -O3 -g -mcpu=power10
// needs: power10
// The same with the newest instructions.
#include "compiled_idioms.c" // NOLINT(bugprone-suspicious-include): the same case, built another way
