"""pbrt's shapes, with the material and the light that are in force."""

from dataclasses import replace
from typing import Any

import numpy as np

from tracer.scene import shapes as model
from tracer.scene.assets.meshdata import MeshData, mend_normals
from tracer.scene.base import MAX_COORDINATE, Part, grey_rgb, parts_of
from tracer.scene.materials import Masked, Null
from tracer.scene.readers.pbrt.directives import GraphicsState
from tracer.scene.readers.pbrt.lights import Glow
from tracer.scene.readers.pbrt.parameters import Parameters
from tracer.scene.readers.pbrt.patches import AROUND, bilinear, revolved
from tracer.scene.readers.pbrt.textures import at_most_one, mapped, number_texture, times
from tracer.scene.textures import AnyTexture, Bitmap, VertexColors
from tracer.scene.transforms import determinant, is_similarity, scale, translate

SHAPES = ("bilinearmesh", "cylinder", "disk", "loopsubdiv", "plymesh", "sphere", "trianglemesh")
UNSUPPORTED = "cone curve heightfield hyperboloid nurbs paraboloid"
USUAL_UVS = (0, 0), (1, 0), (1, 1)
"""Of a triangle that has none."""
Form = tuple[type[model.Surface], dict[str, Any]]


def _quadric(found: Parameters, transform: np.ndarray, is_mapped: bool) -> Form:
    """Exact where the model has the same form, and the same coordinates if they are needed."""
    radius, degrees = found.number("radius", 1.0), min(found.number("phimax", 360.0), 360)
    if min(radius, degrees) < 1 / MAX_COORDINATE:
        raise found.fail(f"radius and phimax must be at least {1 / MAX_COORDINATE:g}.", "radius")
    if found.type == "disk":
        height, hole = found.number("height", 0.0), found.number("innerradius", 0.0)
        if degrees == 360 and not hole and not is_mapped:
            return model.Disk, {"transform": transform @ translate((0, 0, height)) @ scale(radius)}
        return model.Mesh, {
            "data": revolved(lambda v: (radius + (hole - radius) * v, height, 0, 1), 32, degrees)
        }
    reach = radius if found.type == "sphere" else 1.0
    low, high = sorted([found.number("zmin", -reach), found.number("zmax", reach)])
    if found.type == "cylinder":
        axes = transform[:3, :3]
        if degrees == 360 and is_similarity(axes / np.linalg.norm(axes, axis=0)[[0, 0, 2]]):
            return model.Cylinder, {"p0": (0, 0, low), "p1": (0, 0, high), "radius": radius}
        return model.Mesh, {"data": revolved(lambda v: (radius, low + (high - low) * v, 1, 0), 1, degrees)}
    if degrees == 360 and low <= -radius and high >= radius and is_similarity(transform[:3, :3]):
        # pbrt counts v from the other pole.
        return model.Sphere, {"transform": transform @ scale((1, 1, -1)), "radius": radius}
    start, end = np.arccos(np.clip([low / radius, high / radius], -1, 1))

    def meridian(v: np.ndarray) -> tuple[np.ndarray, ...]:
        sine, cosine = np.sin(start + (end - start) * v).round(12), np.cos(start + (end - start) * v)
        return radius * sine, radius * cosine, sine, cosine

    return model.Mesh, {"data": revolved(meridian, AROUND // 2, degrees)}


def _inline_mesh(found: Parameters) -> MeshData:
    corners = 4 if found.type == "bilinearmesh" else 3
    points, faces = found.numbers("P", "point3", 3), found.numbers("indices", "integer", corners)
    if points is None or (faces is None and len(points) != corners):
        raise found.fail('It needs "point3 P" and "integer indices". Add them.')
    faces = np.arange(corners)[None] if faces is None else faces
    normals = mend_normals(found.numbers("N", "normal", 3, len(points)))
    uvs = found.numbers("st" if found.has("st") else "uv", "point2 float", 2, len(points))
    found.ignore("faceIndices scheme")
    if found.numbers("S", "vector3", 3) is not None:
        found.note("The tangents S are left out. They follow the texture coordinates.")
    if corners == 3:
        return MeshData.checked(points, faces, normals, uvs)
    MeshData.checked(points, np.vstack([faces[:, :3], faces[:, 1:]]))
    return bilinear(points, faces, normals, uvs)


def _form(found: Parameters, transform: np.ndarray, is_mapped: bool) -> Form:
    match found.choice(SHAPES, UNSUPPORTED, "Convert it to triangles."):
        case "plymesh":
            found.refuse_if(
                found.has("displacement"), "displacement", "Apply it with pbrt's `plytool displace`."
            )
            found.ignore("edgelength")
            return model.Mesh, {"filename": found.text("filename") or None}
        case "trianglemesh" | "bilinearmesh":
            return model.Mesh, {"data": _inline_mesh(found)}
        case "loopsubdiv":
            levels = found.integer("levels", found.integer("nlevels", 3))
            return model.Mesh, {"data": _inline_mesh(found), "subdivisions": levels}
    return _quadric(found, transform, is_mapped)


def _apart(mesh: model.Mesh) -> MeshData:
    """With three vertices of its own for each triangle, and pbrt's coordinates if it has none."""
    data, count = mesh.triangles, len(mesh.triangles.faces)
    corners = data.faces.ravel()
    uvs = np.tile(USUAL_UVS, (count, 1)) if data.uvs is None else data.uvs[corners]
    normals = None if data.normals is None else data.normals[corners]
    apart = MeshData.checked(data.positions[corners], np.arange(3 * count).reshape(-1, 3), normals, uvs)
    twins = np.zeros(len(data.positions), np.int32)
    twins[corners] = np.arange(3 * count)
    return apart if mesh.subdivisions is None else replace(apart, twins=twins[corners])


def _by_power(shape: Any, found: Parameters) -> Any:
    """pbrt gives the power to each triangle of a mesh. Areas of quadrics are those before the transform."""
    areas, kind = np.ones(1), found.type
    if isinstance(shape, model.Mesh):
        a, b, c = np.moveaxis(shape.triangles.positions[shape.triangles.faces].astype(float), 1, 0)
        axes = np.eye(3) if kind in ("sphere", "disk", "cylinder") else shape.transform[:3, :3]
        areas = np.linalg.norm(np.cross((b - a) @ axes.T, (c - a) @ axes.T), axis=1) / 2
        areas = areas if kind in ("trianglemesh", "plymesh", "loopsubdiv") else areas.sum(keepdims=True)
    elif isinstance(shape, model.Sphere):
        areas *= 4 * np.pi * shape.radius**2
    elif isinstance(shape, model.Cylinder):
        areas *= 2 * np.pi * shape.radius * (shape.p1[2] - shape.p0[2])
    else:
        areas *= np.pi * found.number("radius", 1.0) ** 2
    if np.ptp(areas) <= 1e-5 * areas.max():
        return shape.model_copy(update={"emission": times(shape.emission, grey_rgb(1 / float(areas[0])))})
    shares = np.divide(areas.mean(), 2 * areas, out=np.zeros_like(areas), where=areas > 0)
    data = replace(_apart(shape), colors=np.repeat(shares, 9).reshape(-1, 3).astype(np.float32))
    emission = times(shape.emission, VertexColors(scale=2 / areas.mean()))
    return shape.model_copy(update={"data": data, "subdivisions": None, "emission": emission})


def _opacity(found: Parameters) -> Any:
    alpha = number_texture(found, "alpha", 1)
    if found.source.version == 4:
        return at_most_one(alpha)
    found.refuse_if(
        number_texture(found, "shadowalpha", alpha) != alpha, "shadowalpha", "Make it the same as alpha."
    )
    # Version 3 cuts out only where alpha is zero.
    if isinstance(alpha, Bitmap):
        return alpha.model_copy(update={"cutoff": 1e-6})
    return mapped(alpha, lambda values: 1.0 * (values != 0))


def _look(found: Parameters, material: Any, glow: Glow | None) -> dict[str, Any]:
    opacity = _opacity(found)
    look = {
        "material": material
        if opacity == grey_rgb(1)
        else Masked(material=material, opacity=opacity, lines_up=True)
    }
    if glow and isinstance(material, Null):
        found.note("With an interface material it gives no light, as in pbrt.")
    elif glow:
        found.refuse_if(opacity == grey_rgb(0), "alpha", "A lamp cannot be hidden. Leave it out.")
        look |= {"emission": times(glow.radiance, opacity), "emits_both_sides": glow.both_sides}
    return look


def shape(found: Parameters, state: GraphicsState, material: Any, glow: Glow | None) -> Any:
    look = _look(found, material, glow)
    parts = parts_of(value for value in look.values() if isinstance(value, Part))
    is_mapped = any(
        isinstance(p, AnyTexture) or vars(p).get("alpha_v") or vars(p).get("coat_alpha_v") for p in parts
    )
    kind, given = _form(found, state.transform, is_mapped)
    built: Any = kind.model_validate(
        {"transform": state.transform} | given | look, context=found.source.assets
    )

    # A mirror turns a quadric inside out, and leaves the sides of a mesh as they were.
    is_mirrored, is_quadric = determinant(state.transform) < 0, found.type in ("sphere", "disk", "cylinder")
    changes: dict[str, Any] = {"flip_normals": state.is_reversed ^ bool(is_mirrored and is_quadric)}
    if isinstance(built, model.Mesh):
        if built.triangles.normals is None:
            # The normals that pbrt gives to a subdivision surface point against its winding.
            changes["flip_normals"] ^= bool(is_mirrored) ^ (found.type == "loopsubdiv")
            changes["face_normals"] = found.type != "loopsubdiv"
        changes["weighted_normals"] = built.triangles.normals is not None
        if is_mapped and built.triangles.uvs is None:
            changes |= {"data": _apart(built), "subdivisions": None}
    built = built.model_copy(update=changes)
    return _by_power(built, found) if glow and glow.needs_area and built.emission else built
