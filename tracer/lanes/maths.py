"""Elementary functions on lanes. LLVM would call the C library once per lane, so these are polynomials.

Coefficients are from the Cephes library (Moshier, single precision) unless another source is named.
"""

import math
from typing import Any

from tracer.lanes.kernel import kernel
from tracer.lanes.primitives import (
    bits_of,
    copysign,
    floor,
    from_bits,
    maximum,
    minimum,
    select,
    sqrt,
    to_float,
    to_int,
)
from tracer.lanes.values import Float, Mask, Vec2

PI = math.pi
INFINITY = math.inf
BELOW_ONE = 1 - 2.0**-24
LOG_2 = math.log(2)
# ln 2 in two parts, the first of which multiplies an exponent exactly.
LOG_2_HIGH, LOG_2_LOW = 0.693359375, -2.12194440e-4


@kernel
def square(x: Any) -> Any:
    return x * x


@kernel
def clamp(x: Any, low: Any, high: Any) -> Any:
    """NaN becomes `low`."""
    return minimum(maximum(x, low), high)


@kernel
def lerp(a: Any, b: Any, t: Any) -> Any:
    return a + (b - a) * t


@kernel
def safe_sqrt(x: Float) -> Float:
    return sqrt(maximum(x, 0.0))


@kernel
def is_finite(x: Float) -> Mask:
    return abs(x) < INFINITY


@kernel
def unit_circle(turns: Float) -> Vec2:
    """Cosine and sine of an angle given in whole turns, which makes range reduction exact."""
    quarters = floor(4 * turns + 0.5)
    x = (turns - 0.25 * quarters) * (2 * PI)
    z = x * x
    sine = x + x * z * (-1.6666654611e-1 + z * (8.3321608736e-3 + z * -1.9515295891e-4))
    cosine = 1 + z * (
        -0.5 + z * (4.166664568298827e-2 + z * (-1.388731625493765e-3 + z * 2.443315711809948e-5))
    )
    quadrant = to_int(quarters)
    point = select((quadrant & 1) != 0, Vec2(-sine, cosine), Vec2(cosine, sine))
    return select((quadrant & 2) != 0, -point, point)


@kernel
def exp(x: Float) -> Float:
    """Underflows to zero, and saturates near the largest float."""
    limited = clamp(x, -87.0, 88.0)
    exponent = floor(limited * (1 / LOG_2) + 0.5)
    r = limited - exponent * LOG_2_HIGH - exponent * LOG_2_LOW
    tail = 4.1665795894e-2 + r * (8.3334519073e-3 + r * (1.3981999507e-3 + r * 1.9875691500e-4))
    mantissa = 1 + r + r * r * (5.0000001201e-1 + r * (1.6666665459e-1 + r * tail))
    return select(x < -87, 0.0, mantissa * from_bits((to_int(exponent) + 127) << 23))


@kernel
def log(x: Float) -> Float:
    """For positive, normal floats; by the series of 2 atanh((m - 1) / (m + 1)) on the mantissa."""
    square_root_of_half = 0x3F3504F3
    exponent = to_int(bits_of(x) - square_root_of_half) >> 23
    mantissa = from_bits(bits_of(x) - (exponent << 23))
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    return to_float(exponent) * LOG_2 + 2 * s * (1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9)))))


@kernel
def atan2(y: Float, x: Float) -> Float:
    small, large = minimum(abs(x), abs(y)), maximum(maximum(abs(x), abs(y)), 1e-37)
    upper = small > 0.41421356 * large  # Past tan(π/8), measure from the diagonal.
    t = select(upper, small - large, small) / select(upper, small + large, large)
    z = t * t
    angle = t + t * z * (
        -3.33329491539e-1 + z * (1.99777106478e-1 + z * (-1.38776856032e-1 + z * 8.05374449538e-2))
    )
    angle += select(upper, PI / 4, 0.0)
    angle = select(abs(y) > abs(x), PI / 2 - angle, angle)
    return copysign(select(x < 0, PI - angle, angle), y)


@kernel
def erf(x: Float) -> Float:
    """Abramowitz and Stegun 7.1.26, with an absolute error of 1.5e-7."""
    t = 1 / (1 + 0.3275911 * abs(x))
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return copysign(1 - series * exp(-x * x), x)


@kernel
def inverse_erf(x: Float) -> Float:
    """Giles 2010, "Approximating the erfinv function", for |x| < 1."""
    w = -log((1 - x) * (1 + x))
    c = w - 2.5
    centre = 0.00021858087 + c * (
        -4.39150654e-06 + c * (-3.5233877e-06 + c * (3.43273939e-07 + c * 2.81022636e-08))
    )
    centre = 1.50140941 + c * (0.246640727 + c * (-0.00417768164 + c * (-0.00125372503 + c * centre)))
    t = safe_sqrt(w) - 3
    tail = 0.00573950773 + t * (
        -0.00367342844 + t * (0.00134934322 + t * (0.000100950558 + t * -0.000200214257))
    )
    tail = 2.83297682 + t * (1.00167406 + t * (0.00943887047 + t * (-0.0076224613 + t * tail)))
    return x * select(w < 5, centre, tail)
