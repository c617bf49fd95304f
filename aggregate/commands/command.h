// What the commands share: a table of options that also gives --help, and opening, writing and closing a run.
#pragma once

#include "aggregate/export/formats.h"
#include "aggregate/support/text.h"
#include "common/flags.h"

struct command {
    const char *usage, *description;
    size_t min_operands, max_operands;
    const struct flag *flags; // ends with a NULL name
};

enum { KEEP_GOING = -1 };

// Moves the operands to argv[0 .. *argc). Returns KEEP_GOING, or the exit status after --help or a mistake.
int command_parse(const struct command *command, int *argc, char **argv);
// Prints and frees the error, if there is one, and gives the exit status.
int command_status(char *error);

// The options that narrow a run, which report and export share. Each may be NULL.
struct run_choice {
    const char *ranks, *baseline, *omit, *source_folder;
    struct finding_filter filter;
};

// clang-format off
#define RUN_CHOICE_FLAGS(choice) \
    {"--rank", "=SET", &(choice).ranks, "count only these ranks, such as 3 or 0,4-7"}, \
    {"--kind", "=LIST", &(choice).filter.kinds, "only findings of these kinds, such as InvalidWrite,'Leak*'"}, \
    {"--severity", "=WORD", &(choice).filter.severity, "only findings of one severity: error or warning"}, \
    {"--library", "=LIST", &(choice).filter.libraries, "only findings in these objects, such as 'libhdf5*'"}, \
    {"--baseline", "=FILE", &(choice).baseline, "mark the causes that FILE knows"}, \
    {"--source-dir", "=DIR", &(choice).source_folder, "the root of the sources, if they have moved"}, \
    {"--omit", "=LIST", &(choice).omit, OMIT_HELP}
// clang-format on

// `ranks` may be NULL for all.
bool command_open_run(struct run *run, const char *path, const char *ranks, char **error);
// Keeps an earlier error unless the file proved damaged, which would explain it.
void command_close_run(struct run *run, char **error);
// Opens the run, gives it to `answer` and closes it. Returns the exit status.
typedef bool run_answerer(struct run *run, const void *request, char **error);
int command_answer(const char *path, const struct run_choice *choice, run_answerer *answer, const void *request);
// `name` may be NULL for the first event. Fails if the run has no profile.
bool command_find_event(const struct run *run, const char *name, size_t *event, char **error);
// A number from 0 up, which may end in '%'. `text` may be NULL, which leaves *number alone.
bool command_number(const char *option, const char *text, double *number, char **error);
// `path` may be NULL for stdout.
bool command_write(struct run *run, format_writer *write, size_t event, const char *path, char **error);
