runtime_part(variables
    SOURCES declarations.c dynamic_arrays.c locals.c members.c modules.c pointers.c statics.c variables.c
    LIBRARIES symbolizer)
