runtime_part(relocation SOURCES relocation.c)
