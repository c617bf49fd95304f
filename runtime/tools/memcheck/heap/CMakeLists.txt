runtime_part(heap
    SOURCES allocate.c arena.c exposed_pool.c free.c lookup.c quarantine.c resize.c shadow_sweep.c span.c
    LEAN exposure.c span_index.c)
