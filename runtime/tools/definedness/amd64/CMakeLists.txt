runtime_part(rules
    SOURCES lookahead.c lower.c lower_integer.c lower_vector.c shortcut.c shuffles.c table.c touched.c live_registers.S
    LEAN flag_rules.c register_values.c saved_state.c simulate.c string_compare.c strings.c x87.c)
