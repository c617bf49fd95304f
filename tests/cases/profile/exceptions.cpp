// build: g++ -O2 -g
// run: --tool=callgrind
// An exception passes a destructor on its way out of two frames. Each step belongs to the function that runs it.
// EXPECT: calls('attempt') == calls('guarded') == calls('fail') == [50]
// EXPECT: callees('guarded')['tidy'] == callees('attempt')['recover'] == callees('main')['attempt'] == [50]
// EXPECT: not [f for f in json['functions'] if 'cold' in f['name'] and f['object'] == 'case']
static volatile int total;

__attribute__((noipa)) static void tidy() { total = total + 1; }
__attribute__((noipa)) static void recover() { total = total + 1; }
__attribute__((noipa)) static void fail(int code)
{
    if (code) throw code;
}

struct Guard {
    ~Guard() { tidy(); }
};

__attribute__((noipa)) static void guarded()
{
    Guard guard;
    fail(1);
}

__attribute__((noipa)) static void attempt()
{
    try {
        guarded();
    } catch (int) {
        recover();
    }
}

int main()
{
    for (int i = 0; i < 50; i++) attempt();
    return total != 100;
}
