runtime_part(control SOURCES checkpoint.c control.c failure.c host_watch.c)
