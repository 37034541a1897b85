"""Materials. To add one, write a file with a `MaterialKind` and list it here."""

from tracer.transport.materials.coated_conductor import COATED_CONDUCTOR
from tracer.transport.materials.coated_diffuse import COATED_DIFFUSE
from tracer.transport.materials.conductor import CONDUCTOR, ROUGH_CONDUCTOR
from tracer.transport.materials.dielectric import DIELECTRIC, NULL, ROUGH_DIELECTRIC, THIN_DIELECTRIC
from tracer.transport.materials.diffuse import DIFFUSE, DIFFUSE_TRANSMISSION
from tracer.transport.materials.metallic_roughness import METALLIC_ROUGHNESS
from tracer.transport.materials.phase import PHASE
from tracer.transport.materials.plastic import PLASTIC, ROUGH_PLASTIC
from tracer.transport.materials.principled import PRINCIPLED
from tracer.transport.materials.substrate import SUBSTRATE

KINDS = (
    DIFFUSE,
    CONDUCTOR,
    ROUGH_CONDUCTOR,
    DIELECTRIC,
    THIN_DIELECTRIC,
    ROUGH_DIELECTRIC,
    PLASTIC,
    ROUGH_PLASTIC,
    COATED_DIFFUSE,
    COATED_CONDUCTOR,
    DIFFUSE_TRANSMISSION,
    SUBSTRATE,
    PRINCIPLED,
    METALLIC_ROUGHNESS,
    NULL,
    PHASE,
)
