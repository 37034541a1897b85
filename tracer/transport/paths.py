"""What a path and a shadow ray carry from one step to the next."""

from tracer.lanes import Color, Float, Int, Record, UInt, Vec2, Vec3
from tracer.transport.dimensions import SamplePoint
from tracer.transport.materials.base import CAMERA_PDF
from tracer.transport.switches import GAPS, MEDIA


class Trail(Record):
    """What a path remembers of the gaps since its last vertex."""

    crossings: Int = 0
    start: Vec3 = Vec3(0, 0, 0)
    bounce_u: Vec2 = Vec2(0, 0)
    """What the crossings have left of the next vertex's numbers. Negative where they take their own."""
    openness: Float = 1.0
    """The least transparency among the masks crossed whose gaps line up."""


NO_TRAIL = Trail()


class Path(Record):
    """All but its ray."""

    number: Int
    """The driver's name for it."""
    point: SamplePoint
    throughput: Color
    roulette_u: Float
    depth: Int = 1
    """Which of its segments the ray is. The vertex at the ray's end has the same number."""
    pdf: Float = CAMERA_PDF
    """Of the ray's direction."""
    eta: Float = 1.0
    """The product of the refractions so far."""
    facing: Vec3 = Vec3(0, 0, 0)
    """Of the vertex that the ray has left: see `Receiver`."""
    trail: Trail = GAPS.field(NO_TRAIL)
    media: UInt = MEDIA.field(0)
    """The stack of those that the ray is in."""
    distance_u: Float = MEDIA.field(0.0)


class Shadow(Record):
    """All but its ray."""

    light: Color
    """What arrives if nothing more is in the way."""
    number: Int
    """Of the path that cast it."""
    crossings: Int = GAPS.field(0)
    """How many it may still make."""
    openness: Float = GAPS.field(1.0)
    media: UInt = MEDIA.field(0)
