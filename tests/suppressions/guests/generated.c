// Generated code, with no JVM about, that writes below its stack as the JVM's does.
#include <string.h>
#include <sys/mman.h>

int main(void)
{
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x89\x84\x24\x00\xf0\xff\xff\xc3", 8); // mov [rsp - 4096], eax; ret
    ((void (*)(void))code)();
    return 0;
}
