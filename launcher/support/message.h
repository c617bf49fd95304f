// What the launcher tells the user: single lines on stderr that start with "mpigrind: ".
#pragma once

#include "common/base.h"

void say(const char *format, ...) PRINTF_LIKE(1);

// The same for what every rank would say, so it is left to rank 0: see message_defer_refusals().
void remark(const char *format, ...) PRINTF_LIKE(1);

// Says why nothing will be run, and exits with `status`.
_Noreturn void refuse(int status, const char *format, ...) PRINTF_LIKE(2);

// refuse() runs no exit handlers, but it will call this.
void message_on_refusal(void (*clean_up)(void));

// From now on refuse() waits a little before it speaks. Most refusals are the same in every rank, so this gives
// rank 0's the time to end the job first.
void message_defer_refusals(void);
