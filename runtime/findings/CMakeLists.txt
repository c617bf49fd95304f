runtime_part(findings
    SOURCES binaries.c channel_file.c channel_names.c channels.c children.c code_notes.c finding.c frames.c
        main_process.c named_files.c output.c own_code.c record_writer.c requests.c sanitized.c sink.c summary.c
        xml.c
    LIBRARIES suppressions symbolizer)
