runtime_part(cache SOURCES allocations.c blocks.c cache.c data_map.c hierarchy.c levels.c routine.c)
