"""Builds the small programs that tests run."""
import functools
import subprocess
import tempfile
from pathlib import Path

BUILT = tempfile.TemporaryDirectory()


@functools.cache
def build(source, *flags, compiler="gcc"):
    program = Path(tempfile.mkdtemp(dir=BUILT.name)) / source.stem
    subprocess.run([compiler, "-g", "-w", "-pthread", source, *flags, "-o", program], check=True)
    return program


def line_of(source, text):
    """The number of the one line that holds the text."""
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return number
