runtime_part(rules
    SOURCES detours.c lower.c lower_integer.c lower_vector.c shuffles.c table.c touched.c live_registers.S
    LEAN register_values.c saved_state.c string_compare.c strings.c x87.c)
