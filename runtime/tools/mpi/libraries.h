// Tells MPI's objects from the program's as they load, and puts the wrappers in place. Tool callbacks.
#pragma once

#include "runtime/core/module.h"

void libraries_loaded(struct module *module);
void libraries_unloaded(struct module *module);
