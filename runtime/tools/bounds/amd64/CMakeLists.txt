runtime_part(bounds_probes SOURCES emit_indexes.c emit_walks.c evaluate.c)
