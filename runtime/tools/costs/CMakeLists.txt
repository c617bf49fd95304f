runtime_part(costs SOURCES code_info.c cost_table.c events.c LIBRARIES symbolizer)
