// Tells the merge about the files that it writes for the user: see aggregate/commands/named_files.h.
#include <stdlib.h>

#include "runtime/core/process.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/outfile.h"
#include "runtime/findings/output.h"

static const struct options *const options = &process.options;

// Only this process knows its pid, host and variables.
static void record_pattern(const char *key, const char *pattern)
{
    if (!pattern)
        return;
    char *path = outfile_expand_pattern(pattern, 1);
    record_property(key, path);
    free(path);
}

void named_files_record(void)
{
    const struct outfile *log = &outfiles[OUTFILE_LOG];
    const char *path = outfile_path(OUTFILE_LOG);
    if (path)
        record_property(PROPERTY_LOG, path);
    if ((options->log_file || options->log_fd) && log->rank_path && !is_stream(log->rank_path)) {
        char *aside = outfile_side_name(log, outfile_family.owner_pid);
        record_property(PROPERTY_LOG_PREFIX "now", path ? path : aside);
        record_property(PROPERTY_LOG_PREFIX "aside", aside);
        free(aside);
    }
    record_pattern(PROPERTY_CALLGRIND_FILE, options->callgrind_file);
    record_pattern(PROPERTY_CACHEGRIND_FILE, options->cachegrind_file);
    if (options->xml_comment)
        record_property(PROPERTY_XML_COMMENT, options->xml_comment);
}
