runtime_part(callgraph
    SOURCES call_trace.c callgraph.c commands.c context_tree.c observer.c phases.c profile_writer.c pruning.c
        recent_costs.c totals.c triggers.c)
