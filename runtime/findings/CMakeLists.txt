runtime_part(findings
    SOURCES binaries.c outfile.c outfile_names.c outfiles.c children.c code_notes.c finding.c frames.c
        main_process.c named_files.c output.c own_code.c python_frames.c record_writer.c requests.c sanitized.c sink.c
        summary.c xml.c
    LIBRARIES suppressions symbolizer)
