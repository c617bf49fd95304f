runtime_part(massif SOURCES massif.c)
