runtime_part(cache SOURCES blocks.c cache.c data_lines.c data_map.c hierarchy.c levels.c
    long_sweep.c paged_level.c routine.c sweep.c sweep_pattern.c)
