runtime_part(memcheck_probes
    SOURCES emit_checks.c emit_frames.c emit_moves.c frame_facts.c plan_probes.c
    LEAN probe_calls.c)
