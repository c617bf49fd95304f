runtime_part(shadow SOURCES shadow_long.c shadow_map.c shadow_pending.c shadow_shared.c
    LEAN page_map.c shadow.c sparse.c value_origins.c)
