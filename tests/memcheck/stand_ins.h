// What the stand-ins for the core let a test see and set.
#pragma once

#include <stdint.h>

#define PAGE 4096ULL

extern int warnings;
// Of space_allocate().
extern uint64_t space_in_use, space_limit;

uint64_t resident_bytes(void);
