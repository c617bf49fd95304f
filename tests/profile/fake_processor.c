// The stand-in for what the compiler of routines knows of the processor.
#include "processor.h"

struct processor processor;
