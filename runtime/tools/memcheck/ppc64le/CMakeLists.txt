runtime_part(memcheck_probes SOURCES emit_checks.c emit_frames.c LEAN probe_calls.c)
