runtime_part(core
    SOURCES block_driver.c block_source.c cache_budget.c client_request.c clone.c code_cache.c code_changes.c
        code_pages.c code_writers.c descriptors.c dispatch.c exec.c file_copy.c guest_mappings.c guest_memory.c hook.c
        initial_stack.c loader.c module_headers.c module_list.c module_symbols.c outside_command.c proc_self.c process.c
        program_file.c signal_calls.c signal_delivery.c signal_handler.c space.c system_calls.c translate.c vdso.c
        world.c
    LEAN services.c)
runtime_part(tools SOURCES probes.c tools.c)
