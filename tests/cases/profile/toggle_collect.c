// build: gcc -O1 -g
// run: --tool=callgrind --cache-sim=yes --toggle-collect=solve*
// Only what runs inside solve_level counts, however deep it recurses.
// EXPECT: calls('solve_level') == [8] and calls('kernel') == [8] and own('kernel', 'Dw') == [8 * 100]
// EXPECT: sorted(f['name'] for f in json['functions'] if f['self']['Ir'][0]) == ['kernel', 'solve_level']
static volatile int cell;

__attribute__((noipa)) static void kernel(void)
{
    for (int i = 0; i < 100; i++) cell = i;
}

__attribute__((noipa)) static void solve_level(int level)
{
    if (level) solve_level(level - 1);
    kernel();
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        kernel();
        solve_level(3);
    }
    kernel();
    return 0;
}
