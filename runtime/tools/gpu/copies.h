// The driver's functions that let a device read or write the host's memory.
#pragma once

#include "runtime/core/module.h"

// Only with memory checking.
void copies_hook(const struct module *driver);
