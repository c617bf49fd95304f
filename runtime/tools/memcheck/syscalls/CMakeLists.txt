runtime_part(syscalls
    SOURCES check.c shapes.c shapes_files.c shapes_processes.c shapes_sockets.c ioctl.c ioctl_table.c
        bpf.c io_uring.c
        table.c table_files.c table_memory.c table_processes.c table_sockets.c table_system.c)
