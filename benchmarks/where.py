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
from tracer.lanes.convention import ENTRY_SYMBOL


def render_with_symbols(scene: str) -> None:
    """Tell perf the names of the functions in each kernel that is loaded."""
    fetch, load, names = cache.machine_code, cache.load_object, dict[bytes, str]()

    def fetch_and_note(kernel: tracer.lanes.Kernel, target: tracer.lanes.Target) -> bytes:
        names[code := fetch(kernel, target)] = kernel.function.__name__
        return code

    def load_and_name(code: bytes, target: tracer.lanes.Target) -> int:
        address = load(code, target)
        with (
            tempfile.NamedTemporaryFile() as file,
            Path(f"/tmp/perf-{os.getpid()}.map").open("a") as perf_map,
        ):
            Path(file.name).write_bytes(code)
            rows = map(str.split, subprocess.check_output(["nm", "-S", file.name], text=True).splitlines())
            symbols = {row[3]: (int(row[0], 16), row[1]) for row in rows if len(row) == 4 and row[2] in "tT"}
            for name, (offset, size) in symbols.items():
                label = names[code] if name == ENTRY_SYMBOL else name.partition(".")[0]
                print(f"{address - symbols[ENTRY_SYMBOL][0] + offset:x} {size} {label}", file=perf_map)
        return address

    cache.machine_code, cache.load_object = fetch_and_note, load_and_name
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
