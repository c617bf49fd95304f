// build: g++ -O2 -g -static
// The program's own operators, inlined here and called by the library, in an executable that holds both.
#include "own_operator_new.cpp" // NOLINT(bugprone-suspicious-include)
