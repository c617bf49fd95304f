// The doorbell is the one file that idle ranks poll. Whoever leaves something for them in the run directory makes it a
// byte longer, and they look for what that is only when its size has changed.
#pragma once

#include "common/run_directory/names.h"

// Makes the file if it is not there, so that ringing later needs no new inode.
void doorbell_install(const char *directory);
// On failure it returns false and sets errno.
bool doorbell_press(const char *directory);
// How often it has been pressed. It takes no descriptor.
uint64_t doorbell_count(const char *directory);

// The ranks of a host share one poller through a System V segment, whose id the first of them publishes. A segment goes
// with the last process that has it, so a host may need several in turn, which `number` tells apart.
bool doorbell_publish_segment(const char *directory, const char *host, int number, int id);
// -1 if there is none.
int doorbell_find_segment(const char *directory, const char *host, int number);
