runtime_part(explicit_heaps SOURCES blocks.c callbacks.c entries.c heaps.c library_call.c mallctl.c)
