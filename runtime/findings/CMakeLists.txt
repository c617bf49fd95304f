runtime_part(findings
    SOURCES binaries.c channels.c finding.c frames.c output.c record_writer.c requests.c sink.c summary.c xml.c
        code_notes.c
    LIBRARIES suppressions symbolizer)
