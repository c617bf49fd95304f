runtime_part(bounds
    SOURCES bounds.c evaluation.c flow.c form.c formatting.c frames.c index.c index_emit.c range_test.c scan_plan.c
        slots.c steps.c sums.c sweep_plan.c tail_plan.c walk_emit.c walk_plan.c watch.c
    LEAN formatting_hook.c index_probe.c watch_probe.c)
