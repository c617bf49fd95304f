runtime_part(shadow SOURCES shadow_map.c LEAN shadow.c sparse.c)
