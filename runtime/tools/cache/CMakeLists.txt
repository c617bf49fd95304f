runtime_part(cache SOURCES blocks.c cache.c data_map.c hierarchy.c levels.c)
