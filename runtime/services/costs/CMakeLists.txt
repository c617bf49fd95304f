runtime_part(costs SOURCES code_info.c cost_table.c events.c parameters.c LIBRARIES symbolizer PkgConfig::LIBDW)
