// Parses the command line of a run.
#include "launcher/command_line/command_line.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/formats/line_reader.h"
#include "common/suggestion.h"
#include "launcher/command_line/help.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static const char *option_name_in(const char *word)
{
    return equal(word, "-q")   ? "--quiet"
           : equal(word, "-v") ? "--verbose"
                               : text_of("%.*s", (int)strcspn(word, "="), word);
}

static bool is_own_option(const char *word)
{
    const char *name = option_name_in(word);
    for (size_t i = 0; options_name(i); i++)
        if (equal(options_name(i), name))
            return true;
    return false;
}

// Options that people bring from Valgrind, and what to do instead.
static const char *advice_for(const char *name)
{
    static const struct {
        const char *names, *advice;
    } rows[] = {
        {" --callgrind-out-file --cachegrind-out-file ",
         "results go to --out-dir, and mpigrind export --format=callgrind writes such a file"},
        {" -s --show-error-list ", "leave it out, since the summary lists every finding"},
        {" --dump-instr --dump-line --collect-jumps --separate-callers --separate-recs ",
         "leave it out, since costs are always kept by line and by calling context"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strstr(rows[i].names, text_of(" %s ", name)))
            return rows[i].advice;
    return NULL;
}

// `source` is "" or the start of a message, such as "MPIGRIND_OPTS: ".
static _Noreturn void refuse_unknown_option(const char *source, const char *word)
{
    const char *name = option_name_in(word);
    if (advice_for(name))
        refuse(EXIT_OWN_FAILURE, "%s%s is Valgrind's alone: %s", source, name, advice_for(name));
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; options_name(i); i++)
        suggestion_consider(&suggestion, options_name(i));
    if (suggestion.nearest)
        refuse(EXIT_OWN_FAILURE, "%sunknown option %s; did you mean %s?", source, name, suggestion.nearest);
    refuse(EXIT_OWN_FAILURE, "%sunknown option %s; see mpigrind --help, or give it to mpiexec with --mpiexec-args",
           source, name);
}

// The working directory as the start of a log pattern, in which % is special.
static const char *pattern_for_here(void)
{
    const char *folder = path_absolute("");
    char *pattern = text_room(2 * strlen(folder));
    for (char *out = pattern; *folder; folder++) {
        *out++ = *folder;
        if (*folder == '%')
            *out++ = '%';
    }
    return pattern;
}

// Ranks may start in another directory, so the paths in options are made absolute.
static const char *with_absolute_path(const char *word)
{
    const char *name = option_name_in(word);
    const char *value = word + strlen(name) + 1;
    if (!strchr(word, '=') || !*value || *value == '/')
        return word;
    if (equal(name, "--suppressions") || equal(name, "--ioctl-file"))
        return text_of("%s=%s", name, path_absolute(value));
    if (!equal(name, "--log-file") && !equal(name, "--xml-file"))
        return word;
    if (has_prefix(value, "%q{")) {
        const char *start = getenv(text_of("%.*s", (int)strcspn(value + 3, "}"), value + 3));
        if (start && *start == '/')
            return word;
    }
    return text_of("%s=%s%s", name, pattern_for_here(), value);
}

static void apply_option(struct command_line *line, const char *source, const char *word)
{
    char *error = NULL;
    enum option_result result = options_apply(&line->options, word, &error);
    if (result == OPTION_UNKNOWN)
        refuse_unknown_option(source, word);
    if (result == OPTION_BAD_VALUE)
        refuse(EXIT_OWN_FAILURE, "%s%s", source, error);
    if (is_own_option(word) && !has_prefix(word, "--mpiexec") && !has_prefix(word, "--out-dir="))
        words_add(&line->option_words, word);
}

static void take_own_option(struct command_line *line, const char *source, const char *word)
{
    if (!is_own_option(word))
        refuse_unknown_option(source, word);
    apply_option(line, source, with_absolute_path(word));
}

static void split_or_refuse(string_list *words, const char *source, const char *text)
{
    if (!words_split(words, text))
        refuse(EXIT_OWN_FAILURE, "%sa quote is not closed", source);
}

static void take_default_options(struct command_line *line, const char *source, const char *text)
{
    string_list words = {0};
    split_or_refuse(&words, source, text);
    for (size_t i = 0; i < words.count; i++)
        take_own_option(line, source, words.items[i]);
    free(words.items);
}

static void read_options_file(struct command_line *line, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    // It can name the command that starts the ranks, so it is trusted no further than the user's own files.
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & S_IWOTH)) {
        say("ignoring %s: it must be a file of your own that others cannot write", path);
        return;
    }
    struct line_reader reader;
    const char *error = line_reader_open(&reader, path, "options file");
    if (error)
        refuse(EXIT_OWN_FAILURE, "%s", error);
    for (const char *text; (text = line_reader_next(&reader));)
        take_default_options(line, text_of("%s:%u: ", path, reader.number), text);
    line_reader_close(&reader);
}

static void read_defaults(struct command_line *line)
{
    const char *home = getenv("HOME"), *variable = getenv("MPIGRIND_OPTS");
    if (home)
        read_options_file(line, text_of("%s/.mpigrindrc", home));
    if (variable)
        take_default_options(line, "MPIGRIND_OPTS: ", variable);
    if (!home || !equal(path_real(home), path_real(".")))
        read_options_file(line, ".mpigrindrc");
}

// Takes one option of mpiexec with its values, and returns the word after them.
static char *const *take_passed_option(struct job_part *part, char *const *word, bool for_srun)
{
    static const struct mpiexec_option unread = {0};
    const struct mpiexec_option *row = mpiexec_option_find(*word, for_srun);
    if (!row)
        row = &unread;
    struct passed_option option = {.meaning = row->meaning};
    const char *name = *word++, *joined_value = row->value_count ? strchr(name, '=') : NULL;
    if (joined_value)
        name = option_name_in(name);
    words_add(&option.words, name);
    if (joined_value)
        words_add(&option.words, joined_value + 1);
    while (option.words.count <= (size_t)row->value_count) {
        if (!*word)
            refuse(EXIT_OWN_FAILURE, "%s needs %s", name, row->value_count == 1 ? "a value" : "two values");
        words_add(&option.words, *word++);
    }

    const char *value = option.words.items[option.words.count - 1];
    if (row->meaning == MEANS_RANK_COUNT && (part->rank_count = number_in(value)) < 1)
        refuse(EXIT_OWN_FAILURE, "%s %s: expected a number of ranks, 1 or more", name, value);
    if (row->meaning == MEANS_DIRECTORY)
        part->directory = value;
    *VECTOR_PUSH(&part->passed) = option;
    return word;
}

// Takes the options before a program, and returns the program's word.
static char *const *take_options(struct command_line *line, struct job_part *part, char *const *word)
{
    const char *launcher = line->mpiexec.count ? line->mpiexec.items[0] : NULL;
    while (*word) {
        bool for_srun = is_srun_name(launcher ? launcher : line->options.mpiexec ? line->options.mpiexec : "");
        bool is_option = (*word)[0] == '-' && (*word)[1];
        if (equal(*word, "--"))
            return word + 1;
        if (!is_option && (launcher || !is_mpiexec_or_srun_name(*word)))
            return word;
        if (!is_option) {
            launcher = *word++;
            words_add(&line->mpiexec, launcher);
        } else if (mpiexec_option_find(*word, for_srun) ||
                   (launcher && !(is_own_option(*word) && strchr(*word, '=')))) {
            word = take_passed_option(part, word, for_srun);
        } else {
            help_answer(*word);
            line->wants_mpiexec |= has_prefix(*word, "--mpiexec");
            take_own_option(line, "", *word++);
        }
    }
    return word;
}

// The words of --mpiexec-args come first, and are read too: they may name hosts or allow root.
static void take_mpiexec_arguments(struct command_line *line)
{
    string_list words = {0};
    for (size_t i = 0; i < line->options.mpiexec_arguments.count; i++)
        split_or_refuse(&words, "--mpiexec-args: ", line->options.mpiexec_arguments.items[i]);
    bool for_srun = line->mpiexec.count && is_srun_name(line->mpiexec.items[0]);
    struct job_part *first = &line->parts.items[0], extra = *first;
    memset(&first->passed, 0, sizeof first->passed);
    for (char *const *word = words_argv(&words); *word;)
        word = take_passed_option(first, word, for_srun);
    for (size_t i = 0; i < extra.passed.count; i++)
        *VECTOR_PUSH(&first->passed) = extra.passed.items[i];
    free(extra.passed.items);
    free(words.items);
}

struct command_line command_line_parse(char *const *words)
{
    struct command_line line = {.options = options_default()};
    read_defaults(&line);
    do {
        struct job_part part = {0};
        words = take_options(&line, &part, words);
        line.wants_mpiexec |= line.mpiexec.count || part.passed.count;
        for (; *words && !(line.wants_mpiexec && equal(*words, ":")); words++)
            words_add(&part.command, *words);
        if (!part.command.count)
            refuse(EXIT_OWN_FAILURE, "no program to run; try: mpigrind -np 4 ./app, or mpigrind --help");
        *VECTOR_PUSH(&line.parts) = part;
    } while (*words++);

    if (!line.mpiexec.count && line.options.mpiexec)
        split_or_refuse(&line.mpiexec, "--mpiexec: ", line.options.mpiexec);
    take_mpiexec_arguments(&line);
    return line;
}

struct command_line command_line_parse_for_rank(char *const *words)
{
    struct command_line line = {.options = options_default()};
    size_t users_words = 0;
    for (; *words && !equal(*words, "--"); words++) {
        apply_option(&line, "", *words);
        users_words = line.options.out_dir ? users_words : line.option_words.count;
    }
    line.option_words.count = users_words;
    struct job_part part = {0};
    while (*words && *++words)
        words_add(&part.command, *words);
    if (!part.command.count || !line.options.out_dir)
        refuse(EXIT_OWN_FAILURE, "a rank needs --out-dir and a program");
    *VECTOR_PUSH(&line.parts) = part;
    return line;
}

void command_line_write_for_rank(string_list *words, const struct command_line *line)
{
    const struct options *options = &line->options;
    words_add_all(words, &line->option_words);
    words_add(words, text_of("--out-dir=%s", options->out_dir));
    const char *const names[] = {"top-dir", "spare", "token", "member"};
    const char *const values[] = {options->top_dir, options->spare, options->token, options->member};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (values[i])
            words_add(words, text_of("--%s=%s", names[i], values[i]));
    if (options->job)
        words_add(words, text_of("--job=%ld", options->job));
}

bool command_line_passes(const struct command_line *line, enum mpiexec_meaning meaning)
{
    for (const struct job_part *part = line->parts.items; part < line->parts.items + line->parts.count; part++)
        for (size_t i = 0; i < part->passed.count; i++)
            if (part->passed.items[i].meaning == meaning)
                return true;
    return false;
}

long command_line_rank_count(const struct command_line *line)
{
    long total = 0;
    for (size_t i = 0; i < line->parts.count; i++) {
        if (!line->parts.items[i].rank_count)
            return 0;
        total += line->parts.items[i].rank_count;
    }
    return total;
}
