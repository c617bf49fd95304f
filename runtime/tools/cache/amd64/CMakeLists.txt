runtime_part(cache_probes SOURCES emit_loops.c emit_miss.c emit_probes.c strides.c LEAN deferred_loops.c slow_paths.c)
