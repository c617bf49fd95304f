runtime_part(definedness SOURCES shortcut.c LEAN access.c branch.c masking.c registers.c scalar_rules.c step.c vector_rules.c)
runtime_part(definedness_tool LEAN tool.c)
