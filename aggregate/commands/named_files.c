// Writes the gathered log, the merged XML, and profiles in Callgrind's and Cachegrind's formats.
#include "aggregate/commands/named_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "aggregate/commands/command.h"
#include "aggregate/support/new_file.h"
#include "common/formats/record.h"

static size_t count_failure(char *error)
{
    size_t count = error != NULL;
    if (error)
        complain("%s", error);
    free(error);
    return count;
}

static void write_to_descriptor(struct run *run, format_writer *write, int descriptor, char **error)
{
    FILE *stream = fdopen(dup(descriptor), "w");
    if (stream)
        write(run, 0, stream);
    bool has_failed = !stream || ferror(stream);
    if ((stream && fclose(stream) != 0) || has_failed)
        fail(error, "cannot write to descriptor %d: %s", descriptor, strerror(errno));
}

// ---- Logs

// Some of them do not exist: see PROPERTY_LOG_PREFIX.
static void list_logs(const struct run *run, struct interner *paths)
{
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++)
        if (has_prefix(row->key, PROPERTY_LOG_PREFIX))
            intern_text(paths, row->value);
}

static void copy_log(const char *path, FILE *stream)
{
    int log = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (log < 0)
        return;
    char bytes[BUFSIZ];
    for (ssize_t size; (size = read(log, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, size, stream);
    close(log);
}

static void write_logs(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    struct interner paths = {0};
    list_logs(run, &paths);
    for (size_t i = 0; i < paths.entries.count; i++)
        copy_log(interned_text(&paths, i), stream);
    interner_clear(&paths);
}

// The file may be the log of a process too, such as the script that launched the job. It is then left in place unless
// there is another log to add.
static void gather_logs(struct run *run, const struct finish_request *request, char **error)
{
    struct interner paths = {0};
    list_logs(run, &paths);
    bool is_a_log = false, has_other = false;
    for (size_t i = 0; i < paths.entries.count; i++) {
        const char *path = interned_text(&paths, i);
        is_a_log |= equal(path, request->log_file);
        has_other |= !equal(path, request->log_file) && access(path, F_OK) == 0;
    }
    interner_clear(&paths);
    if (has_other && !(is_a_log && request->wants_news_only))
        command_write(run, write_logs, 0, request->log_file, error);
}

// ---- Profiles

// Ranks that gave one name share the file, which holds their sum.
static void write_profile(const struct run *whole, const struct property_row *first, format_writer *write, char **error)
{
    struct text ranks;
    text_open(&ranks);
    for (const struct property_row *row = first; row < whole->properties + whole->property_count; row++)
        if (equal(row->key, first->key) && equal(row->value, first->value))
            fprintf(ranks.stream, "%s%ld", row == first ? "" : ",", row->rank);
    text_close(&ranks);
    // A run keeps the totals of its first choice of ranks, so each file opens it anew.
    struct run run;
    if (run_open_unchecked(&run, whole->path, error)) {
        if (run_choose_ranks(&run, ranks.bytes, error))
            command_write(&run, write, 0, first->value, error);
        command_close_run(&run, error);
    }
    free(ranks.bytes);
}

static size_t write_profiles(const struct run *run, const char *key, format_writer *write)
{
    size_t failures = 0;
    struct interner names = {0};
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        size_t known = names.entries.count;
        if (!run->event_count || !equal(row->key, key) || intern(&names, row->value, strlen(row->value)) < known)
            continue;
        char *error = NULL;
        write_profile(run, row, write, &error);
        failures += count_failure(error);
    }
    interner_clear(&names);
    return failures;
}

size_t named_files_write(struct run *run, const struct finish_request *request)
{
    char *log_error = NULL, *xml_error = NULL;
    // What went to a descriptor with an earlier summary cannot be taken back.
    if (request->log_file)
        gather_logs(run, request, &log_error);
    else if (request->log_fd && !request->wants_news_only)
        write_to_descriptor(run, write_logs, request->log_fd, &log_error);
    if (request->xml_fd && !request->wants_news_only)
        write_to_descriptor(run, write_valgrind_xml, request->xml_fd, &xml_error);
    else if (request->xml_file && (run->rank_count > 1 || run->job_count))
        command_write(run, write_valgrind_xml, 0, request->xml_file, &xml_error);
    return count_failure(log_error) + count_failure(xml_error) +
           write_profiles(run, PROPERTY_CALLGRIND_FILE, write_callgrind) +
           write_profiles(run, PROPERTY_CACHEGRIND_FILE, write_cachegrind);
}
