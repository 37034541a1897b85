"""Where a render's time goes, by compiled function. Needs Linux `perf` and `nm`.

Usage: python benchmarks/where.py SCENE
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tracer
from tracer.lanes import cache


def render_with_symbols(scene: str) -> None:
    """Tell perf the names of the functions in each kernel that is loaded."""
    load, seen = cache._load, set()

    def load_and_name(kernel: tracer.lanes.Kernel, target: tracer.lanes.Target) -> int:
        address = load(kernel, target)
        if address not in seen:
            seen.add(address)
            with (
                tempfile.NamedTemporaryFile() as code,
                Path(f"/tmp/perf-{os.getpid()}.map").open("a") as names,
            ):
                Path(code.name).write_bytes(cache.machine_code(kernel, target))
                rows = map(
                    str.split, subprocess.check_output(["nm", "-S", code.name], text=True).splitlines()
                )
                symbols = {
                    row[3]: (int(row[0], 16), row[1]) for row in rows if len(row) == 4 and row[2] in "tT"
                }
                for name, (offset, size) in symbols.items():
                    label = kernel.function.__name__ if name == cache.ENTRY_SYMBOL else name.partition(".")[0]
                    print(f"{address - symbols[cache.ENTRY_SYMBOL][0] + offset:x} {size} {label}", file=names)
        return address

    cache._load = load_and_name
    speed = tracer.render(scene, spp=16, replicates=1, size=(256, 256), filter="box").record[
        "paths_per_second"
    ]
    result = tracer.render(scene, None, 64, max(int(speed * 1e-6), 1), size=(256, 256), filter="box")
    print(f"{scene}: {result.record['paths_per_second'] / 1e6:.2f} million paths/s")


if __name__ == "__main__":
    if sys.argv[1] == "--child":
        render_with_symbols(sys.argv[2])
    else:
        with tempfile.NamedTemporaryFile() as data:
            child = [sys.executable, __file__, "--child", sys.argv[1]]
            subprocess.run(["perf", "record", "-q", "-e", "cpu-clock", "-o", data.name, *child], check=True)
            options = ["--stdio", "-q", "--sort", "symbol", "--percent-limit", "1"]
            report = subprocess.check_output(["perf", "report", "-i", data.name, *options], text=True)
            print(*(" ".join(line.split()[:3:2]) for line in report.splitlines() if line), sep="\n")
