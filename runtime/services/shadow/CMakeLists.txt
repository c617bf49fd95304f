runtime_part(shadow SOURCES shadow_map.c shadow_pending.c LEAN shadow.c sparse.c value_origins.c)
