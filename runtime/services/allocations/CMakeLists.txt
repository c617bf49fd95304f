runtime_part(allocations SOURCES allocations.c)
