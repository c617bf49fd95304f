#!/usr/bin/env python3
"""Two ways to run a cross build for ppc64le on this machine.

`UserMode` runs single programs under qemu-ppc64le, with 4 KiB pages, started by this machine's mpigrind and mpiexec.
`System` boots Debian's kernel, with 64 KiB pages and no network, and everything in it is built for ppc64le.

usage: ppc64le.py [--cpu=power8|power9|power10] BUILD COMMAND...     runs a command in a System, in this folder
"""
import argparse
import os
import re
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Open MPI would load a hundred more libraries to look for networks, which is slow here. QEMU has no process_vm_readv.
OPEN_MPI_SETTINGS = {"pml": "ob1", "btl": "self,vader", "osc": "sm,pt2pt", "btl_vader_single_copy_mechanism": "none",
                     "coll": "basic,inter,libnbc,self,tuned", "shmem": "mmap", "reachable": "weighted",
                     "mpi_yield_when_idle": "1", "hwloc_base_binding_policy": "none", "rmaps_base_oversubscribe": "1"}
ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "HWLOC_PLUGINS_PATH": "/none",
               **{f"OMPI_MCA_{name}": value for name, value in OPEN_MPI_SETTINGS.items()}}
MODULES = ("virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci "
           "netfs fscache 9pnet 9pnet_virtio 9p")
READY = b"ready for a command"
BOOT_SECONDS = 300


class CrossBuild:
    def __init__(self, build, cpu):
        self.build, self.cpu = Path(build).resolve(), cpu
        cache = (self.build / "CMakeCache.txt").read_text()
        self.tools = Path(re.search("^MPIGRIND_PPC64LE:PATH=(.*)", cache, re.M)[1])
        self.sysroot = self.tools / "sysroot"

    def compiler(self, name):
        return str(self.tools / "compilers" / name)


class UserMode(CrossBuild):
    def __init__(self, build, cpu="power10"):
        super().__init__(build, cpu)
        self.emulator = [str(self.tools / "bin/qemu-ppc64le"), "-cpu", cpu, "-tb-size", "1024", "-L", str(self.sysroot)]

    def options(self, has_ranks):
        """What this machine's mpigrind needs in order to run the cross build's runtime."""
        return [f"--runtime={self.build}/lib/mpigrind/runtime", f"--emulator={' '.join(self.emulator)}",
                *(["--mpiexec=mpiexec.openmpi"] if has_ranks else [])]


class System(CrossBuild):
    """Inside a `with`, a running machine that sees the sysroot, the build and `folder` where this one has them."""

    def __init__(self, build, folder, cpu="power9"):
        super().__init__(build, cpu)
        self.folder = Path(folder).resolve()

    def __enter__(self):
        self.scratch = Path(tempfile.mkdtemp())
        shares = [(self.folder, "cache=mmap"), (self.scratch, "cache=none"), (self.sysroot, "ro,cache=loose"),
                  (self.build, "ro,cache=loose")]
        command = ["qemu-system-ppc64", "-cpu", self.cpu, "-m", "4G", "-nodefaults", "-display", "none", "-no-reboot",
                   "-M", "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off",
                   "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
                   "-kernel", max(self.sysroot.glob("boot/vmlinux-*")), "-initrd", self.make_initrd(shares),
                   "-append", "console=hvc0 quiet panic=-1"]
        for tag, (path, _) in enumerate(shares):
            command += ["-virtfs", f"local,path={path},mount_tag=share{tag},security_model=none"]
        self.qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        try:
            self.await_ready(BOOT_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.qemu.kill()
        self.qemu.communicate()
        shutil.rmtree(self.scratch)

    def make_initrd(self, shares):
        root = self.scratch / "initrd"
        (root / "busybox").mkdir(parents=True)
        shutil.copy(self.sysroot / "bin/busybox", root / "busybox")
        kernel_modules = max(self.sysroot.glob("lib/modules/*"))
        for module in kernel_modules.rglob("*.ko"):
            if module.stem in MODULES.split():
                shutil.copy(module, root)
        mounts = "\n".join(f"mkdir -p {path}; mount -t 9p -o {options},trans=virtio,msize=512000 share{tag} {path}"
                           for tag, path, options in ((n, shlex.quote(str(p)), o) for n, (p, o) in enumerate(shares)))
        (root / "init").write_text(f"""#!/busybox/busybox sh
            /busybox/busybox --install -s /busybox
            export PATH=/busybox
            for module in {MODULES}; do [ ! -e /$module.ko ] || insmod /$module.ko; done
            mkdir -p /proc /sys /dev /tmp /etc
            mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
            mkdir /dev/shm; mount -t tmpfs shm /dev/shm
            {mounts}
            for part in bin lib lib64 usr etc/openmpi; do ln -s {shlex.quote(str(self.sysroot))}/$part /$part; done
            echo root:x:0:0::/tmp:/bin/sh >/etc/passwd
            ip link set lo up; hostname ppc64le
            # Open MPI 4.1's mpiexec crashes in its rtc/hwloc component on this machine.
            export HOME=/tmp PATH=/usr/bin:/bin:/busybox OMPI_MCA_plm=isolated OMPI_MCA_rtc=^hwloc
            while echo {READY.decode()}; read -r line; do sh {self.scratch}/command; done
            """)
        (root / "init").chmod(0o755)
        subprocess.run("find . | cpio --quiet -o -H newc >../initrd.cpio", shell=True, cwd=root, check=True)
        return self.scratch / "initrd.cpio"

    def await_ready(self, seconds):
        console, deadline = b"", time.monotonic() + seconds
        while READY not in console:
            is_readable = select.select([self.qemu.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            more = os.read(self.qemu.stdout.fileno(), 4096) if is_readable else b""
            if not more:
                raise OSError(f"the emulated machine does not answer: {console[-1000:].decode(errors='replace')}")
            console += more

    def execute(self, command, folder, seconds):
        """Returns the exit status, which is 137 for a command that took too long, its output and its errors.
        Whatever the command leaves running in the emulated machine is ended."""
        words = ["env", *(f"{name}={value}" for name, value in ENVIRONMENT.items()), *map(str, command)]
        (self.scratch / "command").write_text(
            f"cd {shlex.quote(str(folder))}; timeout -s KILL {seconds} {shlex.join(words)} </dev/null >/out 2>/err\n"
            f"echo $? >/status; kill -KILL -1; cp /out /err /status {self.scratch}\n")
        self.qemu.stdin.write(b"\n")
        self.await_ready(seconds + 60)
        status, out, err = ((self.scratch / name).read_text(errors="replace") for name in ("status", "out", "err"))
        return int(status), out, err


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", default="power9")
    parser.add_argument("build")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    with System(arguments.build, Path.cwd(), arguments.cpu) as system:
        status, out, err = system.execute(arguments.command, Path.cwd(), 600)
    print(out, end="")
    print(err, end="", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
