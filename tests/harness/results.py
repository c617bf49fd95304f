"""Comparing merged results."""
import h5py

from harness.case import Case


def tables_of(path):
    """All the attributes and datasets of a run.h5, by name."""
    with h5py.File(path) as run:
        tables = dict(run.attrs)
        run.visititems(lambda name, item: tables.update({name: (item.shape, item[()].tolist())})
                       if isinstance(item, h5py.Dataset) else None)
    return tables


def assert_is_serial_merge(case: Case, result, run):
    """That the file has what one core makes of the run directory, table for table and row for row."""
    case.mpigrind("merge", run, "--merge-group=0", "-o", "serial.h5")
    found, wanted = tables_of(case.folder / result), tables_of(case.folder / "serial.h5")
    case.assertEqual([name for name in {*found, *wanted} if found.get(name) != wanted.get(name)], [])
