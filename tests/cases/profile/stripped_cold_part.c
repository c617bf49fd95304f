// build: gcc -O2 -rdynamic -s
// run: --tool=callgrind
// With no symbols to tell, a jump to a cold part is still no call, and a jump to another function is one.
// EXPECT: calls('sum') == [10] and callees('sum') == {'complain': [10]}
// EXPECT: own('sum', 'Ir')[0] > 10 * 1000 * 3
// EXPECT: callees('forward') == {'sum': [10]}
volatile long total;

__attribute__((noinline, cold)) void complain(void) { total--; }

// It needs no frame, so the jump to its cold part has the stack pointer of a tail call.
__attribute__((noipa)) void sum(int count)
{
    if (count < 0) {
        complain();
        count = 1000;
    }
    for (int i = 0; i < count; i++) total++;
}

__attribute__((noipa)) void forward(int count) { sum(-count); }

int main(void)
{
    for (int i = 1; i <= 10; i++) forward(i);
    return 0;
}
