// Finds a call's row by its number.
#include "runtime/tools/memcheck/syscalls/table.h"

#include "arch_syscall_rows.h"

enum { NUMBER_LIMIT = 512 };

static const struct syscall_row *rows_by_number[NUMBER_LIMIT];

void syscall_table_start(void)
{
    const struct syscall_row *lists[] = {file_rows, memory_rows, process_rows, socket_rows, system_rows, arch_rows};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct syscall_row *row = lists[i]; row->name; row++) {
            if (row->number >= NUMBER_LIMIT || (rows_by_number[row->number] && rows_by_number[row->number] != row))
                fatal("the system call %s has no place of its own in the table", row->name);
            rows_by_number[row->number] = row;
        }
    }
}

const struct syscall_row *syscall_row(long number)
{
    const struct syscall_row *row = number >= 0 && number < NUMBER_LIMIT ? rows_by_number[number] : NULL;
    return row && row->same_as ? rows_by_number[*row->same_as] : row;
}

const struct command *command_find(const struct command *commands, uint32_t value)
{
    for (; commands->name; commands++)
        if (commands->value == value)
            return commands;
    return NULL;
}
