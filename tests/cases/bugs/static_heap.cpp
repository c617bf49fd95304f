// build: g++ -O0 -g -w -static -fno-builtin
// The heap, string and operator checks work in a static executable too.
#include <cstdlib>
#include <cstring>

static void lose()
{
    malloc(9); // BUG: Leak_DefinitelyLost
}

int main()
{
    char *text = new char[4];
    strcpy(text, "four"); // BUG: InvalidWrite
    delete text;          // BUG: MismatchedFree
    lose();
    return 0;
}
