// build: gcc -Os -g
// With -Os, prologues call _savegpr0_N and the like, and epilogues branch to _restgpr0_N, which returns to the caller's
// caller. They belong to the function that uses them.
// EXPECT: callees('main') == {'integers': [10], 'reals': [10]}
// EXPECT: callees('integers') == {'next': [80]} and callees('reals') == {'next': [80]}
// EXPECT: inclusive('integers', 'Ir')[0] == own('integers', 'Ir')[0] + own('next', 'Ir')[0] // 2
// EXPECT: not any(f['name'].startswith(('_save', '_rest')) for f in json['functions'])
static volatile long counter;

__attribute__((noipa)) static long next(void) { return ++counter; }

__attribute__((noipa)) static long integers(void)
{
    long a = next(), b = next(), c = next(), d = next(), e = next(), f = next(), g = next(), h = next();
    return (((a * h + b) * h + c) * h + d) * h + (e * h + f) * h + g;
}

__attribute__((noipa)) static double reals(double x, double y, double z, double w)
{
    long a = next(), b = next(), c = next(), d = next(), e = next(), f = next(), g = next(), h = next();
    return ((a * h + b) * x + (c * h + d) * y) * z + ((e * h + f) * h + g) * w;
}

int main(void)
{
    double sum = 0;
    for (int i = 0; i < 10; i++) sum += integers() + reals(i, 2, 3, 4);
    return sum <= 0;
}
