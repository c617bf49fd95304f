runtime_part(bounds_probes SOURCES probe.c steps.c)
