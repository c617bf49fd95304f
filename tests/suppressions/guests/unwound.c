// Has libunwind walk frames whose pages start with undefined bytes.
int unw_backtrace(void **frames, int size);

static int __attribute__((noinline)) descend(int depth)
{
    void *frames[700];
    return depth ? descend(depth - 1) + 1 : unw_backtrace(frames, 16);
}

int main(void) { return descend(8) < 8 + 9; }
