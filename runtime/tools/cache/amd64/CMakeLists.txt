runtime_part(routines SOURCES emit_miss.c emit_routine.c)
