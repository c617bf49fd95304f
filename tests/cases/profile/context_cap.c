// build: gcc -O1 -g
// run: --tool=callgrind --max-contexts=1000
// Twenty functions call one another along a million different paths. The totals are exact past the cap.
// EXPECT: all(calls(f'level_{n}') == [2 ** (20 - n)] and calls(f'detour_{n}') == [2 ** (20 - n)] for n in range(1, 21))
// EXPECT: inclusive('level_5', 'Ir')[0] == own('level_5', 'Ir')[0] + own('detour_5', 'Ir')[0] + inclusive('level_4', 'Ir')[0]
// EXPECT: inclusive('main', 'Ir')[0] == sum(f['self']['Ir'][0] for f in json['functions'] if f['name'].startswith(('main', 'level_', 'detour_')))
// clang-format off
#define LEVEL(n, below) \
    __attribute__((noipa)) static void detour_##n(void) { level_##below(); } \
    __attribute__((noipa)) static void level_##n(void) { level_##below(); detour_##n(); }

__attribute__((noipa)) static void level_0(void) {}
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7) LEVEL(9, 8) LEVEL(10, 9)
LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15) LEVEL(17, 16) LEVEL(18, 17)
LEVEL(19, 18) LEVEL(20, 19)

int main(void)
{
    level_20();
    return 0;
}
