runtime_part(heap_use SOURCES heap_use.c)
