// Reads .valgrindrc, VALGRIND_OPTS, .mpigrindrc and MPIGRIND_OPTS.
#include "launcher/command_line/default_options.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/formats/line_reader.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

struct reading {
    option_word_list *words;
    const char *file_name, *variable;
    bool is_for_valgrind;
};

static void add_words(const struct reading *reading, const char *source, const char *text)
{
    string_list words = {0};
    if (words_split(&words, text)) {
        for (size_t i = 0; i < words.count; i++)
            *VECTOR_PUSH(reading->words) = (struct option_word){words.items[i], source, reading->is_for_valgrind};
    } else if (reading->is_for_valgrind) {
        remark("ignoring %sa quote is not closed", source);
    } else {
        refuse(EXIT_OWN_FAILURE, "%sa quote is not closed", source);
    }
    free((void *)words.items);
}

static void read_options_file(const struct reading *reading, const char *path)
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
        add_words(reading, text_of("%s:%u: ", path, reader.number), text);
    line_reader_close(&reader);
}

static void read_sources(const struct reading *reading)
{
    const char *home = getenv("HOME"), *text = getenv(reading->variable);
    if (home)
        read_options_file(reading, text_of("%s/%s", home, reading->file_name));
    if (text)
        add_words(reading, text_of("%s: ", reading->variable), text);
    if (!home || !equal(path_real(home), path_real(".")))
        read_options_file(reading, reading->file_name);
}

option_word_list default_options_read(void)
{
    option_word_list words = {0};
    read_sources(&(struct reading){&words, ".valgrindrc", "VALGRIND_OPTS", true});
    read_sources(&(struct reading){&words, ".mpigrindrc", "MPIGRIND_OPTS", false});
    return words;
}
