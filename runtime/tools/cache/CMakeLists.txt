runtime_part(cache SOURCES blocks.c cache.c levels.c long_sweep.c paged_level.c plan.c sweep.c sweep_pattern.c
    LEAN data_lines.c data_map.c hierarchy.c)
