runtime_part(definedness SOURCES find_lookahead.c
    LEAN access.c branch.c masking.c plain_rules.c registers.c step.c vector_rules.c)
runtime_part(definedness_tool LEAN tool.c)
