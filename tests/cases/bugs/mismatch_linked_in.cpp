// build: g++ -O2 -g -w -static-libstdc++
// The C++ library is linked into a dynamic executable, which exports none of its operators.
int main()
{
    int *volatile right = new int[10], *volatile wrong = new int[10];
    delete[] right;
    delete wrong; // BUG: MismatchedFree
    return 0;
}
