// build: gcc -O2 -g -mcpu=power9
// needs: power9
// POWER9 has other instructions for an inline comparison.
#include "../inline_strcmp.c" // NOLINT(bugprone-suspicious-include): the same case, built another way
