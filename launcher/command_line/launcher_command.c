// Steps over a launcher's options. One that is not in the tables takes the next word as its value, unless that word can
// be run. A wrong guess cannot pass unnoticed: the launcher refuses the command, or the job leaves no record.
#include "launcher/command_line/launcher_command.h"

#include <stdlib.h>

#include "common/launchers.h"
#include "common/text.h"
#include "launcher/command_line/mpiexec_options.h"
#include "launcher/site/program.h"
#include "launcher/support/files.h"

struct scan {
    const string_list *words;
    enum launcher_syntax syntax;
    size_t next;
    const char *directory; // where the present part will run, or NULL for here
    bool wants_file;       // srun takes the file in the place of the program
    struct launcher_command command;
};

enum launcher_syntax launcher_syntax_of(const char *path)
{
    const char *name = is_launcher_name(path) ? path : path_real(path);
    return is_srun_name(name) ? SYNTAX_SRUN : is_mpiexec_or_srun_name(name) ? SYNTAX_MPIEXEC : SYNTAX_UNKNOWN;
}

static const char *word_at(const struct scan *scan, size_t index)
{
    return index < scan->words->count ? scan->words->items[index] : NULL;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

// The last word is the program even if it cannot be run here, since it may exist on the ranks' hosts.
static bool is_stray_value(const struct scan *scan)
{
    const char *word = word_at(scan, scan->next), *after = word_at(scan, scan->next + 1);
    return word && !is_option(word) && after && !equal(after, ":") && program_find(word, scan->directory).problem;
}

static void take_option(struct scan *scan)
{
    size_t index = scan->next++;
    const char *word = word_at(scan, index), *joined = strchr(word, '=');
    const struct mpiexec_option *row =
        scan->syntax == SYNTAX_UNKNOWN ? NULL : mpiexec_option_find(word, scan->syntax == SYNTAX_SRUN);
    if (!row) {
        scan->next += !joined && is_stray_value(scan);
        return;
    }
    const char *value = joined ? joined + 1 : word_at(scan, scan->next);
    int value_count = mpiexec_option_value_count(row, value);
    scan->next += value_count - (joined && value_count);
    if (row->meaning == MEANS_DIRECTORY)
        scan->directory = value;
    if (row->meaning == MEANS_PROGRAM_FILE && !value_count) {
        scan->wants_file = true;
    } else if (row->meaning == MEANS_PROGRAM_FILE && value) {
        scan->command.program_file = joined ? index : index + 1;
        scan->command.path_start = joined ? joined + 1 - word : 0;
    }
}

static void take_part(struct scan *scan)
{
    const char *word = NULL;
    while ((word = word_at(scan, scan->next)) && !equal(word, "--")) {
        if (is_option(word))
            take_option(scan);
        else if (scan->syntax == SYNTAX_UNKNOWN && is_stray_value(scan))
            scan->next++;
        else
            break;
    }
    scan->next += word && equal(word, "--");
    word = word_at(scan, scan->next);
    if (word && scan->wants_file)
        scan->command.program_file = scan->next;
    else if (word && !equal(word, ":"))
        *VECTOR_PUSH(&scan->command.programs) = scan->next;
    while ((word = word_at(scan, scan->next++)) && !equal(word, ":"))
        continue;
}

struct launcher_command launcher_command_parse(const string_list *words, size_t first, enum launcher_syntax syntax)
{
    struct scan scan = {words, syntax, first, NULL, false, {{0}, 0, 0}};
    while (scan.next < words->count)
        take_part(&scan);
    return scan.command;
}

string_list launcher_command_wrap(const string_list *words, const struct launcher_command *command,
                                  const string_list *prefix)
{
    string_list wrapped = {0};
    for (size_t i = 0, part = 0; i < words->count; i++) {
        if (part < command->programs.count && command->programs.items[part] == i) {
            words_add_all(&wrapped, prefix);
            part++;
        }
        words_add(&wrapped, words->items[i]);
    }
    return wrapped;
}

// Only the prefix is put in. The rest of the line keeps its own quotes and spaces.
static void wrap_line(FILE *out, const char *line, enum launcher_syntax syntax, const string_list *prefix)
{
    static const char spaces[] = " \t\r";
    string_list words = {0};
    VECTOR(const char *) starts = {0};
    for (const char *rest = line; *(rest += strspn(rest, spaces)) && *rest != '#'; rest += strcspn(rest, spaces)) {
        words_add(&words, text_of("%.*s", (int)strcspn(rest, spaces), rest));
        *VECTOR_PUSH(&starts) = rest;
    }
    // A line for srun opens with its ranks.
    struct launcher_command command = launcher_command_parse(&words, syntax == SYNTAX_SRUN, syntax);
    for (size_t part = 0; part < command.programs.count && starts.items; part++) {
        const char *program = starts.items[command.programs.items[part]];
        fwrite(line, 1, program - line, out);
        for (size_t i = 0; i < prefix->count; i++)
            fprintf(out, "%s ", prefix->items[i]);
        line = program;
    }
    fprintf(out, "%s\n", line);
    free(command.programs.items);
    free((void *)starts.items);
    free((void *)words.items);
}

const char *launcher_file_wrap(const char *text, enum launcher_syntax syntax, const string_list *prefix)
{
    struct text wrapped;
    FILE *out = text_open(&wrapped);
    for (size_t length = 0; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        wrap_line(out, text_of("%.*s", (int)length, text), syntax, prefix);
    }
    return text_keep(text_close(&wrapped));
}
