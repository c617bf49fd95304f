runtime_part(variables SOURCES declarations.c locals.c modules.c pointers.c statics.c variables.c LIBRARIES symbolizer)
