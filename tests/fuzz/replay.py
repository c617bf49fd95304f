"""Every parser survives its seeds, and the same mutations of them each time."""
import subprocess

from seeds import harness, make_seeds

MUTATIONS = {"reports": 5, "symbolizer": 100}


class Replay(harness.Case):
    def test_no_target_crashes_or_hangs(self):
        for target, files in make_seeds(self.folder).items():
            with self.subTest(target):
                result = subprocess.run([harness.BUILD.parent / f"fuzz/fuzz_{target}", str(MUTATIONS.get(target, 500)),
                                         *files], cwd=self.folder, capture_output=True, timeout=120)
                self.assertEqual(result.returncode, 0, result.stderr[-1000:])


if __name__ == "__main__":
    harness.main()
