runtime_part(gpu SOURCES copies.c drivers.c)
