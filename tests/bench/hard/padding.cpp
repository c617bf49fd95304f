// Sorts structures whose padding is never written, so undefined bytes are copied all the time.
#include <algorithm>
#include <cstdio>
#include <memory>

struct Particle {
    char kind;
    double key;
    short cell;
};

int main()
{
    const unsigned count = 100000;
    std::unique_ptr<Particle[]> particles(new Particle[count]);
    for (unsigned round = 1; round <= 20; round++) {
        for (unsigned i = 0; i < count; i++) {
            particles[i].kind = 'p';
            particles[i].key = i * round * 2654435761U % 1000003;
            particles[i].cell = 1;
        }
        std::sort(&particles[0], &particles[0] + count, [](auto &a, auto &b) { return a.key < b.key; });
    }
    std::printf("%.0f\n", particles[count / 2].key);
}
