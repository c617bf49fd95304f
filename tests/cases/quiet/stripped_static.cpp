// build: g++ -O2 -static -s
// With no symbols, libc's string functions have no hooks, and read whole vectors of partly undefined buffers.
#include <cstring>
#include <cwchar>
#include <iostream>
#include <sstream>
#include <strings.h>

__attribute__((noipa)) static long search(int length, int shift)
{
    char room[600], other[600], *text = room + shift;
    wchar_t wide[300];
    for (int i = 0; i < length; i++)
        wide[i] = text[i] = 'a' + i % 20;
    long sum = !std::memchr(text, 'z', length) + !memrchr(text, 'z', length) + strnlen(text, length) +
               !std::wmemchr(wide, 'z', length) + wcsnlen(wide, length);
    std::memcpy(other, text, length);
    sum += !std::memcmp(other, text, length) + !std::strncmp(other, text, length) + !strncasecmp(other, text, length);
    wide[length] = text[length] = 0;
    sum += !std::strchr(text, 'z') + !std::strrchr(text, 'c') + !std::strstr(text, "ce") + std::strspn(text, "abc") +
           std::strcspn(text, "st") + std::wcslen(wide) + !std::wcsrchr(wide, 'b');
    sum += std::strlen(std::strcat(std::strcpy(other, text), text)) + !strcasecmp(other, text);
    return sum + std::strlen(std::strncat(std::strncpy(other, text, length + 1), text, 7));
}

int main()
{
    std::stringstream stream;
    for (int length = 0; length < 270; length += 1 + length / 20)
        for (int shift = 0; shift < 64; shift += 7)
            stream << search(length, shift) << ' ' << 0.5 * length << '\n';
    long sum = 0;
    for (std::string line; std::getline(stream, line);)
        sum += std::stol(line);
    std::cout << sum << std::endl;
}
