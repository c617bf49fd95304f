runtime_part(shadow SOURCES shadow_map.c LEAN shadow.c sparse.c)
runtime_part(heap SOURCES heap.c span.c)
runtime_part(memcheck
    SOURCES custom_blocks.c describe.c leak_report.c leak_roots.c leak_scan.c malloc_hooks.c memcheck.c operators.c
        report.c requests.c string_contracts.c string_hooks.c
    LEAN origin.c)
