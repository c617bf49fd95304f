"""The check of the layers refuses each kind of wrong include, and takes a new tool with no change to its table."""
import subprocess
import tempfile
from pathlib import Path

from harness import Case

CHECK = Path(__file__).resolve().parents[2] / "scripts/check-layers"


def complaints(includes):
    with tempfile.TemporaryDirectory() as root:
        for file, header in includes.items():
            path = Path(root, "runtime", file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f'#include "{header}"\n' if header else "")
        result = subprocess.run([CHECK, root], capture_output=True, text=True)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


class Layers(Case):
    def test_a_new_tool_may_use_the_core_and_its_own_port(self):
        self.assertEqual(complaints({"tools/new/new.c": "runtime/core/tool.h",
                                     "tools/new/amd64/emit.c": "runtime/arch/amd64/emitter.h"}), "")

    def test_includes_that_go_up_or_across_are_refused(self):
        for file, header in [("core/a.c", "findings/output.h"), ("control/a.c", "tools/mpi/mpi_tool.h"),
                             ("arch/amd64/a.c", "tools/cache/cache.h"), ("tools/new/a.c", "tools/memcheck/memcheck.h"),
                             ("tools/mpi/a.c", "tools/memcheck/checker.h"), ("tools/new/a.c", "arch/amd64/emit.h"),
                             ("tools/new/ppc64le/a.c", "arch/amd64/emit.h")]:
            self.assertIn(f"may not include runtime/{header}", complaints({file: f"runtime/{header}"}))

    def test_a_header_included_by_its_name_alone_counts_too(self):
        self.assertIn("may not include", complaints({"core/a.c": "arch_x.h", "tools/new/amd64/arch_x.h": None}))

    def test_the_engine_may_not_be_reached_through_another_header(self):
        self.assertIn("private", complaints({"tools/new/a.c": "runtime/core/b.h", "core/b.h": "runtime/core/engine.h"}))

    def test_a_new_folder_needs_a_layer(self):
        self.assertIn("no layer", complaints({"elsewhere/a.c": None}))
