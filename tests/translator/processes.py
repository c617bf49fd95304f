"""What a process inherits, and how it ends, are the same under the runtime as natively."""
import resource
import signal
from pathlib import Path

from harness import RUNTIME, Case

TOOLS = ("none", "callgrind", "memcheck")


class ProcessCase(Case):
    def run_under(self, tool, command, status=0, limits=()):
        """With no tool, runs it natively."""
        def set_limits():
            for limit, value in limits:
                resource.setrlimit(limit, (value, value))

        prefix = [RUNTIME, f"--tool={tool}", "--"] if tool else []
        return self.run_command(*prefix, *command, status=status, prepare=set_limits)

    def assert_as_native(self, command, status=0, tools=TOOLS, limits=()):
        native = self.run_under(None, command, status, limits)
        for tool in tools:
            with self.subTest(tool=tool):
                result = self.run_under(tool, command, status, limits)
                self.assertEqual(result.out, native.out, result.err)
        return result

    def build(self, source, *flags):
        program = self.folder / "program"
        self.run_command("gcc", "-g", "-w", "-x", "c", "-", "-o", program, *flags, stdin=source)
        return program

    def script(self, name, text):
        return self.write(name, text, 0o755)


class Processes(ProcessCase):
    def test_code_that_runs_once_is_not_kept(self):
        program = self.build(r"""
            #include <stdio.h>
            #include <sys/resource.h>
            #ifdef __x86_64__
            #define STEP "inc %0; jmp 1f; 1:"
            #else
            #define STEP "addi %0, %0, 1; b 1f; 1:"
            #endif
            int main(void) {
                register long blocks = 0;
                __asm__(".rept 300000; " STEP "; .endr" : "+b"(blocks));
                struct rusage usage;
                getrusage(RUSAGE_SELF, &usage);
                printf("%ld %ld", blocks, usage.ru_maxrss >> 10);
            }""")
        blocks, peak_mebibytes = map(int, self.run_under("callgrind", [program]).out.split())
        self.assertEqual(blocks, 300000)
        self.assertLess(peak_mebibytes, 60)

    def test_scripts_get_the_kernels_arguments(self):
        inner = self.script("inner", "#!/bin/echo  one two \n")
        outer = self.script("outer", f"#! {inner} three\n")
        result = self.assert_as_native(["sh", "-c", f"{outer} four; exec {inner}"], tools=["none"])
        self.assertEqual(result.out, f"one two {inner} three {outer} four\none two {inner}\n")

    def test_a_failed_exec_returns_its_error(self):
        broken = self.script("broken", "#!/no/such/interpreter\n")
        plain = self.script("plain", "echo run by the shell\n")
        commands = f"{broken}; echo $?; /etc/passwd; echo $?; {plain}"
        result = self.assert_as_native(["sh", "-c", commands], tools=["none"])
        self.assertEqual(result.out, "127\n126\nrun by the shell\n")

    def test_loader_variables_reach_the_program_alone(self):
        library = self.build('__attribute__((constructor)) void hello(void) { write(1, "loaded\\n", 7); }', "-shared")
        result = self.assert_as_native(["sh", "-c", f"LD_PRELOAD={library} printenv LD_PRELOAD"])
        self.assertEqual(result.out, f"loaded\n{library}\n")

    def test_ignored_and_blocked_signals_survive_exec(self):
        self.assert_as_native(["sh", "-c", "trap '' USR1 SEGV; exec sh -c 'kill -USR1 $$; kill -SEGV $$; echo alive'"])

    def test_a_fatal_signal_ends_the_process_with_that_signal(self):
        self.assert_as_native(["sh", "-c", "kill -TERM $$"], -signal.SIGTERM)

    def test_wild_pointers_fault_whatever_their_shadow_is(self):
        program = self.build("int main(int c, char **v) { *(volatile char *)strtoull(v[1], 0, 16) = 1; }",
                             "-include", "stdlib.h")
        for address in ("8", "50000000000", "7000deadbeef", "7fffffff0000000", "deadbeefdeadbeef"):
            with self.subTest(address=address):
                result = self.assert_as_native([program, address], -signal.SIGSEGV, tools=["memcheck"])
                self.assertIn("Invalid write of size 1", result.err)

    def test_a_call_to_nowhere_names_its_caller(self):
        program = self.build("int main(void) { void (*volatile f)(void) = (void *)64; f(); }")
        result = self.assert_as_native([program], -signal.SIGSEGV)
        self.assertRegex(result.err, r"Jump to the invalid address.*\n.*0x40.*\n.*main \(<stdin>:1\)")

    def test_undecodable_bytes_are_named(self):
        program = self.build('int main(void) { __asm__(".byte 0x06, 0x07"); }')
        result = self.assert_as_native([program], -signal.SIGILL)
        self.assertRegex(result.err, r"Cannot decode the instruction at 0x\w+: 06 07(.*\n){2}.*main \(<stdin>:1\)")

    def test_a_fault_behind_an_idle_segment_prefix_is_the_programs(self):
        program = self.build('int main(void) { __asm__("xor %ecx, %ecx; .byte 0x65; div %ecx"); }')
        self.assert_as_native([program], -signal.SIGFPE)

    def test_an_unlimited_stack_holds_a_huge_frame(self):
        if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
            self.skipTest("the stack's hard limit is finite")
        program = self.build("int main(void) { volatile char a[600 << 20]; a[0] = a[sizeof a - 1] = 7; return a[0]; }")
        result = self.assert_as_native([program], 7, limits=[(resource.RLIMIT_STACK, resource.RLIM_INFINITY)])
        self.assertIn("ERROR SUMMARY: 0 errors", result.err)

    def test_a_limited_address_space_is_enough(self):
        self.assert_as_native(["/usr/bin/python3", "-Sc", "print(sum(range(1000)))"],
                              limits=[(resource.RLIMIT_AS, 600 << 20)])

    def test_terabytes_can_be_reserved_when_there_is_no_shadow(self):
        program = self.build("int main(void) { return mmap(0, 8L << 40, 0, 0x4022, -1, 0) == MAP_FAILED; }",
                             "-include", "sys/mman.h")
        self.assert_as_native([program], tools=["none", "callgrind"])

    def test_few_descriptors_are_enough(self):
        self.assert_as_native(["sh", "-c", "exec 9</dev/null; echo open"], limits=[(resource.RLIMIT_NOFILE, 64)])

    def test_a_full_code_cache_is_emptied(self):
        # A limit on address space makes the cache small.
        program = self.build(r"""
            #include <sys/mman.h>
            int main(void) {
                enum { COUNT = 400000 };
                unsigned char *code = mmap(0, COUNT * 8, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                for (int i = 0; i < COUNT; i++) memcpy(code + 8 * i, "\x8b\x07\x03\x07\x89\x07\xc3", 7);
                mprotect(code, COUNT * 8, PROT_READ | PROT_EXEC);
                unsigned value = 1, sum = 0;
                for (int i = 0; i < COUNT; i++) value |= 1, sum += ((unsigned (*)(unsigned *))(code + 8 * i))(&value);
                printf("%u\n", sum);
            }""")
        self.assert_as_native([program], tools=["memcheck"], limits=[(resource.RLIMIT_AS, 1 << 30)])


class OlderProcessor(ProcessCase):
    def test_an_instruction_of_a_newer_processor_is_named(self):
        if "avx512f" in Path("/proc/cpuinfo").read_text():
            self.skipTest("this processor has every instruction that the test knows")
        program = self.build('int main(void) { __asm__("mov $64, %eax; vmovups (%rax), %zmm0{%k1}"); }')
        result = self.assert_as_native([program], -signal.SIGILL)
        self.assertRegex(result.err, r"This processor lacks the instruction at .*\n.*\n.*main \(<stdin>:1\)")
        self.assertIn("ERROR SUMMARY: 0 errors", result.err)
