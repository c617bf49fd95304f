// The command line, with a word on each line of the input. The first line is MPIGRIND_OPTS.
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include "aggregate/support/rank_set.h"
#include "common/formats/log_pattern.h"
#include "common/formats/rank_set.h"
#include "launcher/command_line/command_line.h"
#include "launcher/command_line/help.h"
#include "launcher/support/message.h"
#include "tests/fuzz/fuzz.h"

static jmp_buf refused;

// The launcher frees nothing, because it ends or execs at once.
int __lsan_is_turned_off(void)
{
    return 1;
}

// These stand in for the functions that print and exit.

void say(const char *format, ...)
{
    (void)format;
}

void remark(const char *format, ...)
{
    (void)format;
}

void refuse(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(status == EXIT_OWN_FAILURE && vsnprintf(NULL, 0, format, arguments) > 0);
    va_end(arguments);
    longjmp(refused, 1);
}

void help_answer(const char *word)
{
    (void)word;
}

// The reports have a parser of their own for sets of ranks, which must agree.
static void check_rank_set(const char *set)
{
    bool chosen[64] = {0};
    char *error = NULL;
    bool is_in_range = rank_set_parse(set, chosen, COUNT_OF(chosen), &error);
    for (size_t rank = 0; is_in_range && rank < COUNT_OF(chosen); rank++)
        REQUIRE(chosen[rank] == rank_set_contains(set, rank));
    REQUIRE(is_in_range || strstr(error, "there is no rank"));
}

static void parse(string_list *words)
{
    if (setjmp(refused))
        return;
    struct command_line line = command_line_parse(words_argv(words));
    struct options in_rank = options_default();
    char *error = NULL;
    for (size_t i = 0; i < line.option_words.count; i++)
        REQUIRE(options_apply(&in_rank, line.option_words.items[i], &error) == OPTION_TAKEN);
    REQUIRE(in_rank.tool == line.options.tool && command_line_rank_count(&line) >= 0);
    if (in_rank.log_file && !log_pattern_check(in_rank.log_file))
        free(log_pattern_expand(in_rank.log_file, &(struct log_fields){.host = "host"}));
    if (in_rank.ranks)
        check_rank_set(in_rank.ranks);
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)path;
    char *text = strndup((const char *)bytes, size);
    char *rest = text;
    // Unlike setenv(), this keeps no copy.
    char *variables[] = {xasprintf("MPIGRIND_OPTS=%s", strsep(&rest, "\n")), NULL};
    char **usual_variables = environ;
    environ = variables;
    string_list words = {0};
    while (rest)
        words_add(&words, strsep(&rest, "\n"));
    parse(&words);
    environ = usual_variables;
    free(variables[0]);
    free(words.items);
    free(text);
}
