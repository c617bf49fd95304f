// Descriptions of ioctl requests.
#include "common/formats/ioctl_file.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)bytes;
    (void)size;
    struct ioctl_descriptions set = {0};
    char *error = ioctl_file_load(&set, path);
    REQUIRE(!error || strstr(error, path));
    for (size_t i = 0; i < set.entries.count; i++) {
        const struct ioctl_description *entry = &set.entries.items[i];
        for (size_t j = 0; j < entry->ranges.count; j++)
            REQUIRE((entry->ranges.items[j].offset | entry->ranges.items[j].size) <= UINT32_MAX);
    }
    free(error);
    ioctl_descriptions_clear(&set);
}
