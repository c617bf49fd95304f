// Many small virtual calls and allocations.
#include <cstdio>
#include <map>
#include <memory>
#include <string>

struct Node {
    virtual ~Node() = default;
    virtual long value() const = 0;
};

struct Leaf : Node {
    long number;
    explicit Leaf(long number) : number(number)
    {
    }
    long value() const override
    {
        return number;
    }
};

struct Sum : Node {
    std::unique_ptr<Node> left, right;
    long value() const override
    {
        return left->value() + right->value();
    }
};

static std::unique_ptr<Node> grow(int depth)
{
    if (!depth)
        return std::make_unique<Leaf>(3);
    auto sum = std::make_unique<Sum>();
    sum->left = grow(depth - 1);
    sum->right = grow(depth - 1);
    return sum;
}

int main()
{
    std::map<std::string, long> totals;
    for (int round = 0; round < 3000; round++) {
        auto tree = grow(9);
        for (int i = 0; i < 10; i++)
            totals["a rather long name, number " + std::to_string(round * i % 1000)] += tree->value();
    }
    std::printf("%ld\n", totals.begin()->second);
}
