"""Damaged, hostile and unsupported pbrt files each give one clear error."""

import gzip
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from tracer import TracerError
from tracer.scene import load_scene
from tracer.scene.readers.pbrt import assembly, syntax

FOLDER = Path(__file__).parent / "pbrt"
ODD_WORDS = [
    "0",
    "-1",
    ".5",
    "1e-40",
    "3e38",
    "1e300",
    "2147483648",
    "nan",
    "[",
    "]",
    "[]",
    '"',
    '""',
    "true",
]


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refuse(text):
        Path("a.pbrt").write_text(text, "utf-8")
        with pytest.raises(TracerError) as caught:
            load_scene("a.pbrt")
        return str(caught.value)

    return refuse


@pytest.mark.parametrize(
    ("line", "cause", "remedy"),
    [
        ('shape "sphere"', "'shape' is not a directive", "Did you mean Shape?"),
        ('Shape "spere"', "no such type", "Did you mean 'sphere'?"),
        ('Shape "sphere" "float raduis" 1', "'raduis' is unknown", "Did you mean 'radius'?"),
        ('Shape "sphere" "flaot radius" 1', "'flaot' is not a type", "Did you mean 'float'?"),
        ('Shape "sphere" "rgb radius" [ 1 1 1 ]', "not as rgb", 'Declare radius as "float radius"'),
        ('Shape "sphere" "float radius" [ 1,5 ]', "'1,5' is not a finite number", "Part numbers with spaces"),
        ('Shape "sphere" "float radius" [ ]', "It has 0 values", "needs 1 number"),
        ('Shape "sphere" "float radius" [ 1', "[ has no partner", "Close each"),
        ('Shape "sphere" "float radius" 1e-40', "radius", "at least 1e-09"),
        ("Shape “sphere”", "Shape takes 1 name", "straight quotes"),
        ('Shape "plymesh" "string filename" "b.ply"', "no file b.ply", "relative to the scene"),
        ('Shape "trianglemesh" "point3 P" [ 0 0 0 ] "integer indices" [ 0 0 7 ]', "uses vertex 7", "0 to 0"),
        ('Shape "loopsubdiv" "point3 P" [ 0 0 0 1 0 0 0 1 0 ] "integer levels" 99', "levels", "13"),
        ("Translate 1 2", "Translate", "takes 3 numbers"),
        ("Scale 1e30 1 1", "past 1e+09", "Scale the scene down"),
        ("AttributeEnd", "has no AttributeBegin", "Remove it"),
        ("AttributeBegin", "never ended", "cut short"),
        ('Camera "perspective"', "belongs before WorldBegin", "Move it"),
        ('NamedMaterial "oak" Shape "sphere"', "no material named 'oak'", "Define it first"),
        ('LightSource "point" "rgb I" [ 1 -2 1 ]', "I cannot be negative", "Write 0"),
        ('LightSource "point" "float scale" -1', "scale", "between 0 and"),
        ('Include "b.pbrt"', "no file b.pbrt", "relative to the scene"),
        ('Include "./a.pbrt"', "includes itself", "Remove this line"),
    ],
)
def test_a_message_has_the_file_line_cause_and_remedy(refusal, line, cause, remedy):
    message = refusal(f"WorldBegin\n# A comment\n{line}\n")
    assert message.startswith("a.pbrt:3: ") and cause in message and remedy in message


def test_a_parameter_is_blamed_on_its_own_line_of_its_own_file(refusal):
    Path("b.pbrt").write_text('Film "rgb" "float cropwindow" [ 0 1\n0 1 ]\n"integer xresolution" 0')
    assert refusal('Include "b.pbrt" WorldBegin').startswith('b.pbrt:3: Film "rgb": xresolution')


def test_everything_unsupported_is_listed_at_once(refusal):
    lines = {
        'Camera "realistic"': "realistic",
        'Integrator "mlt"': "mlt",
        'WorldBegin LightSource "goniometric"': "goniometric",
        'Texture "t" "spectrum" "ptex"': "ptex",
        'Material "diffuse" "texture reflectance" "t" Shape "cone"': "cone",
        'Material "hair"': "hair",
        'Shape "curve" Shape "curve"': "curve",
    }
    message = refusal("\n".join(lines))
    assert message.startswith("7 problems") and "(And in 1 more place.)" in message
    for number, name in enumerate(lines.values(), 1):
        assert re.search(rf'a\.pbrt:{number}: \w+ "{name}": It is not supported\. \w', message)


@pytest.mark.parametrize("name", ["bdpt", "sppm"])
def test_another_integrator_names_the_flag_that_renders_it(refusal, name):
    message = refusal(f'Integrator "{name}" "integer maxdepth" 9 "float radius" .01 WorldBegin')
    assert "--integrator path" in message
    assert load_scene("a.pbrt", integrator="path").max_depth == 10


def test_includes_cannot_circle_nest_deeply_or_multiply(refusal, monkeypatch):
    Path("b.pbrt").write_text('\nImport "a.pbrt"')
    assert refusal('Include "b.pbrt"').startswith("b.pbrt:2: a.pbrt includes itself")
    for number in range(70):
        Path(f"{number}.pbrt").write_text(f'Include "{number + 1}.pbrt"\n' * 2)
    Path("70.pbrt").write_text("Identity")
    assert "past 64 levels" in refusal('Include "0.pbrt"')
    monkeypatch.setattr(syntax, "MAX_INCLUDES", 200)
    assert "200 includes" in refusal('Include "30.pbrt"')


def chain(length, *keys):
    """Checkerboards, each made of the one before."""
    links = (
        f'"t{n + 1}" "float" "checkerboard" ' + " ".join(f'"texture {key}" "t{n}"' for key in keys)
        for n in range(length)
    )
    return 'WorldBegin Texture "t0" "float" "constant" ' + "".join(f"Texture {link}\n" for link in links)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (chain(40, "tex1", "tex2") + 'Shape "sphere" "texture alpha" "t40"', "limit of 256 materials and"),
        (chain(70, "tex1") + 'Shape "sphere" "texture alpha" "t70"', "limit of 64 levels"),
        (
            chain(70, "tex1") + 'Shape "sphere" "texture alpha" "t35" Shape "sphere" "texture alpha" "t70"',
            "64 levels",
        ),
        (
            'WorldBegin Texture "t" "float" "scale" "texture tex" "t" Shape "sphere" "texture alpha" "t"',
            "contains itself",
        ),
        ('Shape "trianglemesh" "point3 P" ' + "0 " * 2000, "limit of 1,000 words"),
        ("Identity " * 200, "limit of 100 statements"),
        ("WorldBegin Scale 1 2 1 " + 'Shape "sphere" ' * 90, "limit of 100,000 triangles"),
        ('Include "large.pbrt.gz"', "inflates past the limit"),
        ("#" * (1 << 21), "past the limit of 1 MB"),
    ],
    ids=lambda text: text[-30:],
)
def test_limits(refusal, monkeypatch, text, words):
    monkeypatch.setattr(syntax, "MAX_ELEMENTS", 100)
    monkeypatch.setattr(syntax, "MAX_SCENE_BYTES", 1 << 20)
    monkeypatch.setattr(assembly, "MAX_TRIANGLES", 100_000)
    Path("large.pbrt.gz").write_bytes(gzip.compress(bytes(1 << 21), 1))
    message = refusal(text)
    assert words in message and "\n" not in message


@pytest.mark.filterwarnings("error")
def test_a_mutant_loads_or_is_refused(tmp_path):
    shutil.copytree(FOLDER / "data", tmp_path / "data")
    texts = [re.sub("#.*", "", path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.pbrt"))]
    scenes, rng, loaded = [re.findall(r'"[^"]*"|[][]|[^]["\s]+', text) for text in texts], random.Random(0), 0
    for _ in range(200):
        words = list(rng.choice(scenes))
        words[rng.randrange(len(words))] = rng.choice(rng.choice([ODD_WORDS, ODD_WORDS, *scenes[::6]]))
        (tmp_path / "a.pbrt").write_text(" ".join(words), "utf-8")
        with suppress(TracerError):
            load_scene(tmp_path / "a.pbrt").fingerprint()
            loaded += 1
    assert 20 < loaded < 180
