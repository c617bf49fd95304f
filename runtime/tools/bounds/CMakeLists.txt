runtime_part(bounds SOURCES bounds.c formatting.c index.c loops.c machine.c walk_check.c walk_plan.c
    LEAN formatting_hook.c index_probe.c walk_probe.c)
