runtime_part(control SOURCES checkpoint.c commands.c control.c lease.c requests.c)
