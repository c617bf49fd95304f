// Parses the command line of a run.
#include "launcher/command_line/command_line.h"

#include <stdlib.h>

#include "common/suggestion.h"
#include "launcher/command_line/default_options.h"
#include "launcher/command_line/help.h"
#include "launcher/command_line/valgrind_options.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static const char *option_name_in(const char *word)
{
    return equal(word, "-q")   ? "--quiet"
           : equal(word, "-v") ? "--verbose"
           : equal(word, "-s") ? "--show-error-list"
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

static const char *describe_unknown_option(const char *word)
{
    const char *name = option_name_in(word);
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; options_name(i); i++)
        suggestion_consider(&suggestion, options_name(i));
    if (suggestion.nearest)
        return text_of("unknown option %s; did you mean %s?", name, suggestion.nearest);
    return text_of("unknown option %s; see mpigrind --help. If it is mpiexec's, put it in --mpiexec-args", name);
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
    if (equal(name, "--suppressions") || equal(name, "--ioctl-file") || equal(name, "--baseline") ||
        equal(name, "--extra-debuginfo-path"))
        return text_of("%s=%s", name, path_absolute(value));
    if (!equal(name, "--log-file") && !equal(name, "--xml-file") && !has_suffix(name, "grind-out-file"))
        return word;
    if (has_prefix(value, "%q{")) {
        const char *start = getenv(text_of("%.*s", (int)strcspn(value + 3, "}"), value + 3));
        if (start && *start == '/')
            return word;
    }
    return text_of("%s=%s%s", name, pattern_for_here(), value);
}

// Returns what is wrong with the word, or NULL.
static const char *apply_option(struct command_line *line, const char *word)
{
    char *error = NULL;
    enum option_result result = options_apply(&line->options, word, &error);
    if (result != OPTION_TAKEN)
        return result == OPTION_UNKNOWN ? describe_unknown_option(word) : text_keep(error);
    if (is_own_option(word) && !has_prefix(word, "--mpiexec") && !has_prefix(word, "--out-dir="))
        words_add(&line->option_words, word);
    return NULL;
}

// What follows the name of a tool in a word such as --memcheck:leak-check=no, or NULL.
static const char *after_tool_name(const char *word)
{
    size_t length = strcspn(word, ":=");
    return has_prefix(word, "--") && word[length] == ':' ? word + length + 1 : NULL;
}

// The command line is parsed twice, since its --tool and --command-line-only bear on the words before them. The first
// pass leaves out what is for one tool only, and keeps quiet.
struct pass {
    const struct command_line *first; // NULL in the first pass
};

static void take_own_option(struct command_line *line, struct pass pass, struct option_word given)
{
    const char *word = given.word, *rest = after_tool_name(word);
    if (rest && !(pass.first && has_prefix(word, text_of("--%s:", options_tool_name(&pass.first->options)))))
        return;
    if (rest)
        word = text_of("--%s", rest);
    if (given.is_for_valgrind && has_prefix(word, "--tool="))
        return; // Valgrind, too, takes its tool only from the command line
    line->skips_valgrind_defaults |= equal(word, "--command-line-only=yes");

    struct valgrind_option theirs = {VALGRIND_RESPELT, word};
    if (!is_own_option(word))
        theirs = valgrind_option_find(word);
    const char *problem = theirs.verdict == VALGRIND_RESPELT   ? apply_option(line, with_absolute_path(theirs.text))
                          : theirs.verdict == VALGRIND_UNKNOWN ? describe_unknown_option(word)
                          : theirs.verdict == VALGRIND_REFUSED ? theirs.text
                                                               : NULL;
    if (problem && !given.is_for_valgrind)
        refuse(EXIT_OWN_FAILURE, "%s%s", given.source, problem);
    if (pass.first && problem)
        remark("ignoring %s%s", given.source, problem);
    if (pass.first && theirs.verdict == VALGRIND_IGNORED && !pass.first->options.quiet)
        remark("%s%s", given.source, theirs.text);
}

static void split_or_refuse(string_list *words, const char *source, const char *text)
{
    if (!words_split(words, text))
        refuse(EXIT_OWN_FAILURE, "%sa quote is not closed", source);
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
    size_t value_count = mpiexec_option_value_count(row, joined_value ? joined_value + 1 : *word);
    while (option.words.count <= value_count) {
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
static char *const *take_options(struct command_line *line, struct pass pass, struct job_part *part, char *const *word)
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
            take_own_option(line, pass, (struct option_word){*word++, "", false});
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

static struct command_line parse(const option_word_list *defaults, char *const *words, struct pass pass)
{
    struct command_line line = {.options = options_default()};
    for (size_t i = 0; i < defaults->count; i++)
        if (!defaults->items[i].is_for_valgrind || (pass.first && !pass.first->skips_valgrind_defaults))
            take_own_option(&line, pass, defaults->items[i]);
    do {
        struct job_part part = {0};
        words = take_options(&line, pass, &part, words);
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

struct command_line command_line_parse(char *const *words)
{
    option_word_list defaults = default_options_read();
    struct command_line first = parse(&defaults, words, (struct pass){NULL});
    struct command_line line = parse(&defaults, words, (struct pass){&first});
    free(defaults.items);
    return line;
}

struct command_line command_line_parse_for_rank(char *const *words)
{
    struct command_line line = {.options = options_default()};
    size_t users_words = 0;
    for (; *words && !equal(*words, "--"); words++) {
        const char *problem = apply_option(&line, *words);
        if (problem)
            refuse(EXIT_OWN_FAILURE, "%s", problem);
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
