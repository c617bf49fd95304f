// The stand-in for what the compiler of routines knows of the processor.
#include "runtime/arch/amd64/processor.h"

struct processor processor;
