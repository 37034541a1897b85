"""Redraws the gallery and the figures of the tour. Run it from the top of the checkout: `make gallery`."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tracer.report.authorship import SIGNATURE

GALLERY = Path("renders/gallery")


def tracer(command: str) -> None:
    subprocess.run([Path(sys.executable).with_name("tracer"), *shlex.split(command)], check=True)


def publish(source: Path, name: str) -> None:
    Image.open(source).convert("RGB").save(GALLERY / name, optimize=True)


def shrink(source: Path | str, path: Path | str, has_render: bool = False) -> None:
    picture = Image.open(source).convert("RGB")
    smaller = picture.resize((picture.width * 5 // 8, picture.height * 5 // 8), Image.Resampling.LANCZOS)
    # Signed, so that the tour's commands may replace it.
    (signature := PngInfo()).add_text("Software", SIGNATURE)
    (smaller if has_render else smaller.quantize(256, Image.Quantize.MAXCOVERAGE)).save(
        path, pnginfo=signature
    )


def construction(scratch: Path) -> None:
    command = re.findall(r"tracer (compare .*) --size", Path("docs/constructions.md").read_text("utf-8"))[0]
    tracer(f"{command} --size 128 -o {shlex.quote(str(scratch))}")
    shrink(scratch / "convergence.png", "docs/figures/faure.png")


def explanations(scratch: Path) -> None:
    folder = shlex.quote(str(scratch))
    tracer(f"explain shadows --pixel 142,115 --pixel 173,166 -o {folder}")
    shrink(scratch / "pixel-142-115.png", "docs/figures/penumbra.png")
    shrink(scratch / "pixel-173-166.png", "docs/figures/interaction.png")
    tracer(f"explain cornell --pixel 223,241 -o {folder}")
    shrink(scratch / "maps.png", "docs/figures/decisions.png", has_render=True)
    publish(scratch / "pixel-223-241.png", "pixel.png")


def page(scratch: Path) -> None:
    """It needs Chromium."""
    tracer(f"compare shadows -o {shlex.quote(str(scratch))}")
    flags = ["--headless", "--hide-scrollbars", "--window-size=1440,900", "--virtual-time-budget=9000"]
    flags += ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    address = (scratch / "index.html").as_uri() + "#spp=16&pin=142,115"
    subprocess.run(["chromium", *flags, f"--screenshot={scratch / 'page.png'}", address], check=True)
    Image.open(scratch / "page.png").convert("RGB").crop((0, 0, 1440, 860)).save(
        "docs/figures/page.png", optimize=True
    )


def tour() -> None:
    for command in re.findall(r"```figure\ntracer (.*)\n", Path("docs/tour.md").read_text("utf-8")):
        (path := Path(command.split()[-1])).unlink(missing_ok=True)
        tracer(command)
        shrink(path, path)


def gallery(scratch: Path) -> None:
    folder = shlex.quote(str(scratch))
    tracer(f"render showpiece --spp 2048 --adaptive --replicates 1 -o {folder}/showpiece")
    publish(scratch / "showpiece.png", "showpiece.png")
    for scene in "billiards", "sunbeams":
        tracer(f"render {scene} --spp 1024 --replicates 1 -o {folder}/{scene}")
        publish(scratch / f"{scene}.png", f"{scene}.png")
    tracer(f"render showpiece --spp 16 --replicates 32 --size 600x300 -o {folder}/showpiece")
    publish(scratch / "showpiece.variance.png", "variance.png")
    study = f"compare shadows --spp 1,4,16 --replicates 32 --crop 130,75,64,40 -o {folder}"
    tracer(study)
    publish(scratch / "sheet.png", "sheet.png")
    tracer(f"{study} --sheet-rows image,crop,variance")
    publish(scratch / "sheet.png", "comparison.png")
    tracer(f"compare shadows cornell --spp 1,4,16,64 --size 128x96 -o {folder}")
    publish(scratch / "convergence.png", "convergence.png")


if __name__ == "__main__":
    GALLERY.mkdir(parents=True, exist_ok=True)
    tour()
    with tempfile.TemporaryDirectory() as temporary:
        construction(Path(temporary))
        explanations(Path(temporary, "explained"))
        gallery(Path(temporary))
        page(Path(temporary, "page"))
