"""Every parser survives its seeds, and the same mutations of them each time."""
from harness import BUILD, Case
from seeds import make_seeds

MUTATIONS = {"reports": 5, "symbolizer": 100, "variables": 200}


class Replay(Case):
    def test_no_target_crashes_or_hangs(self):
        for target, files in make_seeds(self.folder).items():
            with self.subTest(target):
                self.run_command(BUILD / f"tests/fuzz/fuzz_{target}", MUTATIONS.get(target, 500), *files)
