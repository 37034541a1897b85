"""What all lights share."""

from tracer.lanes import Color, Float, Frame, Int, Mask, Record, Vec2, Vec3
from tracer.transport.textures import Parameter

AREA, POINT, SPOT, DIRECTIONAL, SKY = range(5)


class LightRow(Record):
    radiance: Parameter
    """For a spot light, its texture."""
    kind: Int
    probability: Float = 0.0
    """Of choosing it by its power."""
    inverse_area: Float = 0.0
    """Of the part at hand."""
    radius: Float = 0.0
    """Of a sphere; zero for other shapes."""
    position: Vec3 = Vec3(0, 0, 0)
    """For a directional light, the way to it."""
    intensity: Color = Color(0, 0, 0)
    inverse_axes: Frame = Frame(Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1))
    angles: Vec2 = Vec2(0, 0)
    """Where a spot light starts to fade, and where it ends."""
    frustum: Float = 0.0
    """The tangent of the latter."""
    falloff: Int = 0
    both_sides: Mask = False
    first_piece: Int = 0
    """Added to one of its primitives, this gives that primitive's row in `Lighting.part_of`."""


class LightSample(Record):
    direction: Vec3
    radiance: Color
    pdf: Float
    """Per solid angle; or, for a light that no ray can hit, the probability of choosing it."""
    mis_pdf: Float
    """What stands for it in the weights of MIS."""
    can_be_hit: Mask
    end: Vec3 = Vec3(0, 0, 0)
    """Where the shadow ray stops."""
    is_endless: Mask = False


NO_LIGHT = LightSample(Vec3(0, 0, 1), Color(0, 0, 0), 0.0, 0.0, False)
