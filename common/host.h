// This host's name.
#pragma once

#include <limits.h>
#include <unistd.h>

// It is a value, so that it needs no buffer: host_name().text lasts to the end of the statement.
struct host_name {
    char text[HOST_NAME_MAX + 1];
};

static inline struct host_name host_name(void)
{
    struct host_name name = {""};
    gethostname(name.text, HOST_NAME_MAX);
    return name;
}
