// Finds the option that a mistyped one was meant to be.
#pragma once

#include "common/base.h"

// Set `typed`, zero the rest, and offer every known name. Leading dashes and any "=value" do not count.
struct suggestion {
    const char *typed;
    const char *nearest; // NULL while none is near enough
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *name);
