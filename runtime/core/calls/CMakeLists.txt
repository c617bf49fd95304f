runtime_part(calls SOURCES call_stack.c shadow_stack.c stack_table.c trace.c)
runtime_part(unwind SOURCES unwind.c LIBRARIES symbolizer)
