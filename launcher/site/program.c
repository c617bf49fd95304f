// Finds and checks the program that a rank will run.
#include "launcher/site/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/support/child.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

// This command's own header, which the linker provides.
extern const Elf64_Ehdr __ehdr_start;

static Elf64_Half other_runtime_machine;
static bool is_emulated;

enum { MAX_NESTED_SCRIPTS = 4, SCRIPT_LINE_SIZE = 256 };

static const char *machine_name(Elf64_Half machine)
{
    static const char *const names[] = {
        [EM_X86_64] = "x86-64", [EM_PPC64] = "64-bit POWER", [EM_AARCH64] = "64-bit Arm",
        [EM_RISCV] = "RISC-V",  [EM_S390] = "IBM Z",
    };
    return machine < COUNT_OF(names) && names[machine] ? names[machine] : "another architecture";
}

// The functions that follow return what is wrong with the program, or NULL.

static const char *find_loader(struct program *program, int file, const Elf64_Ehdr *header, uint64_t file_size)
{
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(file, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) != sizeof segment ||
            (segment.p_filesz && (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset)))
            return "is cut short or damaged";
        if (segment.p_type != PT_INTERP)
            continue;
        char loader[PATH_MAX] = {0};
        if (pread(file, loader, min_u64(segment.p_filesz, sizeof loader - 1), (off_t)segment.p_offset) <= 0)
            return "is cut short or damaged";
        program->loader = text_of("%s", loader);
    }
    // An emulator has its own place for libraries.
    if (program->loader && !is_emulated && !is_executable_file(program->loader))
        return text_of("needs the loader %s, which is missing", program->loader);
    return NULL;
}

static const char *check_elf(struct program *program, int file, uint64_t file_size)
{
    Elf64_Ehdr header = {0};
    bool is_whole = pread(file, &header, sizeof header, 0) == sizeof header;
    if (header.e_ident[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program; mpigrind runs only 64-bit ones";
    if (!is_whole || header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is cut short or damaged";
    if (header.e_ident[EI_DATA] == ELFDATA2MSB)
        return text_of("is a big-endian program for %s; mpigrind runs only little-endian ones",
                       machine_name(__builtin_bswap16(header.e_machine)));
    Elf64_Half machine = other_runtime_machine ? other_runtime_machine : __ehdr_start.e_machine;
    if (header.e_machine != machine)
        return text_of("is built for %s; this mpigrind runs programs for %s", machine_name(header.e_machine),
                       machine_name(machine));
    if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) || !header.e_entry || !header.e_phnum)
        return "is an object file or a library, not a program";
    program->entry = header.e_entry;
    return find_loader(program, file, &header, file_size);
}

static const char *check_file(struct program *program, const char *path, int depth);

static const char *check_script(struct program *program, const char *line, int depth)
{
    line += strspn(line, " \t");
    const char *interpreter = text_of("%.*s", (int)strcspn(line, " \t\n"), line);
    if (strchr(interpreter, '\r'))
        return "has DOS line endings, which its #! line cannot have";
    if (!*interpreter || depth == MAX_NESTED_SCRIPTS)
        return "has a #! line that names no program";
    const char *problem = check_file(program, interpreter, depth + 1);
    return problem ? text_of("needs the interpreter %s, which %s", interpreter, problem) : NULL;
}

static const char *check_file(struct program *program, const char *path, int depth)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            return text_of("cannot be reached: %s", strerror(errno));
        program->problem_status = EXIT_NOT_FOUND;
        return "is not found";
    }
    if (S_ISDIR(status.st_mode))
        return "is a directory, not a program";
    if (!is_executable_file(path))
        return "is not executable: permission denied";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return text_of("cannot be read, and mpigrind has to load it: %s", strerror(errno));

    char start[SCRIPT_LINE_SIZE + 1] = {0};
    const char *problem = "is neither an ELF program nor a script that starts with #!";
    program->binary = path;
    if (read(file, start, SCRIPT_LINE_SIZE) < 0)
        problem = text_of("cannot be read: %s", strerror(errno));
    else if (has_prefix(start, ELFMAG))
        problem = check_elf(program, file, status.st_size);
    else if (has_prefix(start, "#!"))
        problem = check_script(program, start + 2, depth);
    close(file);
    return problem;
}

string_list program_emulator(const struct options *options)
{
    string_list words = {0};
    for (const char *rest = options->emulator; rest && *(rest += strspn(rest, " ")); rest += strcspn(rest, " "))
        words_add(&words, text_of("%.*s", (int)strcspn(rest, " "), rest));
    return words;
}

static void require_full_path(const char *option, const char *path)
{
    if (path[0] != '/' || !is_executable_file(path))
        refuse(EXIT_OWN_FAILURE, "%s: '%s' is not the full path of a program", option, path);
}

void program_choose_runtime(const struct options *options)
{
    is_emulated = options->emulator != NULL;
    if (is_emulated) {
        string_list words = program_emulator(options);
        require_full_path("--emulator", words.count ? words.items[0] : "");
        free((void *)words.items);
    }
    if (!options->runtime)
        return;
    require_full_path("--runtime", options->runtime);
    Elf64_Ehdr header;
    int file = open(options->runtime, O_RDONLY | O_CLOEXEC);
    if (read(file, &header, sizeof header) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        refuse(EXIT_OWN_FAILURE, "--runtime: '%s' is not an ELF program", options->runtime);
    close(file);
    other_runtime_machine = header.e_machine;
}

struct program program_find(const char *name, const char *directory)
{
    struct program program = {.command = name, .problem_status = EXIT_CANNOT_RUN};
    const char *in_directory = directory && name[0] != '/' ? text_of("%s/%s", directory, name) : name;
    if (strchr(name, '/') || !*name) {
        program.path = in_directory;
    } else if (!(program.path = path_search(name, is_executable_file))) {
        program.path = file_exists(in_directory) ? NULL : path_search(name, file_exists);
        if (!program.path) {
            program.command = text_of("./%s", name);
            program.path = directory ? in_directory : program.command;
        }
    }
    const char *problem = check_file(&program, program.path, 0);
    program.problem = problem ? text_of("'%s' %s", name, problem) : NULL;
    return program;
}

struct program program_require(const char *name, const char *directory)
{
    struct program program = program_find(name, directory);
    if (program.problem)
        refuse(program.problem_status, "%s", program.problem);
    return program;
}

const char *program_libraries(const struct program *program)
{
    if (!program->loader || is_emulated)
        return "";
    // The real path is what $ORIGIN stands for. With --list, glibc's loader stops at a missing library; asked by the
    // variable alone, another loader would run the program.
    const char *name = base_name(program->loader), *binary = path_real(program->binary);
    const char *for_glibc[] = {program->loader, binary, NULL},
               *for_others[] = {program->loader, "--list", binary, NULL};
    bool is_glibc = has_prefix(name, "ld-linux") || has_prefix(name, "ld64.so");
    return child_output((char *const *)(is_glibc ? for_glibc : for_others), "LD_TRACE_LOADED_OBJECTS=1");
}
