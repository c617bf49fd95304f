// Checks what a system call is about to read or write, and marks what it wrote as defined.
#pragma once

#include "runtime/core/tool.h"

extern const struct tool syscall_check_tool;
