// build: g++ -O0 -g -Wl,-z,lazy
// run: --tool=callgrind
// The call graph of printing with std::cout, which is the same on every architecture: no stub, resolver or bare address
// is in it, nothing returns to the wrong caller, and exit is called after main and not by it.
// EXPECT: callees('foo') == {} and calls('foo') == calls('main') == calls('exit') == [1]
// EXPECT: sorted((e['callee'], e['calls']) for e in json['edges'] if e['caller'] == 'main') == [('foo()', [1]), ('std::ostream::operator<<(int)', [1]), ('std::ostream::operator<<(std::ostream& (*)(std::ostream&))', [1])]
// EXPECT: [count for name, count in callees('_start').items() if '__libc_start_main' in name] == [[1]]
// EXPECT: not any('plt' in f['name'] or 'glink' in f['name'] or 'runtime_resolve' in f['name'] for f in json['functions'])
#include <iostream>

int foo() { return 42; }

int main()
{
    std::cout << foo() << std::endl;
    return 0;
}
