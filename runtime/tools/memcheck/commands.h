// The commands that the memory checker offers.
#pragma once

#include "runtime/services/commands/commands.h"

extern const struct tool_commands memcheck_commands;

// In monitor_memory.c and monitor_leaks.c.
monitor_function monitor_xb, monitor_get_vbits, monitor_make_memory, monitor_check_memory, monitor_location;
monitor_function monitor_leak_check, monitor_block_list, monitor_who_points_at;
