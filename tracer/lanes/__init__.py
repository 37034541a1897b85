"""SIMD lanes for Numba: the values, containers and functions that kernels are written with."""

from tracer.lanes.kernel import Kernel, kernel, routine
from tracer.lanes.maths import PI, INFINITY, BELOW_ONE, square, clamp, lerp, safe_sqrt, is_finite, unit_circle, exp, log, atan2, erf, inverse_erf
from tracer.lanes.primitives import select, minimum, maximum, sqrt, floor, copysign, fused_multiply_add, rounded_product, to_float, to_int, to_uint, bits_of, from_bits, reverse_bits, leading_zeros, replace, lane_count, lane_index, node_width, lane, first_lane, lowest, push, batch_at, store_batch, scatter, prefetch
from tracer.lanes.vectors import ZERO, ONE, UP, IDENTITY, Frame, Affine, dot, cross, length, normalize, largest, smallest, average, frame_around, to_world, to_local, transform_point
from tracer.lanes.memory import Blocks, Bundle, Plugin, Queue, Table
from tracer.lanes.native import Struct, apply, launch
from tracer.lanes.target import Target, current_target
from tracer.lanes.values import Color, Double, Float, Int, Mask, Record, UInt, Vec2, Vec3, Vector

__all__ = ['Affine', 'BELOW_ONE', 'Blocks', 'Bundle', 'Color', 'Double', 'Float', 'Frame', 'IDENTITY', 'INFINITY', 'Int', 'Kernel', 'Mask', 'ONE', 'PI', 'Plugin', 'Queue', 'Record', 'Struct', 'Table', 'Target', 'UInt', 'UP', 'Vec2', 'Vec3', 'Vector', 'ZERO', 'apply', 'atan2', 'average', 'batch_at', 'bits_of', 'clamp', 'copysign', 'cross', 'current_target', 'dot', 'erf', 'exp', 'first_lane', 'floor', 'frame_around', 'from_bits', 'fused_multiply_add', 'inverse_erf', 'is_finite', 'kernel', 'lane', 'lane_count', 'lane_index', 'largest', 'launch', 'leading_zeros', 'length', 'lerp', 'log', 'lowest', 'maximum', 'minimum', 'node_width', 'normalize', 'prefetch', 'push', 'replace', 'reverse_bits', 'rounded_product', 'routine', 'safe_sqrt', 'scatter', 'select', 'smallest', 'sqrt', 'square', 'store_batch', 'to_float', 'to_int', 'to_local', 'to_uint', 'to_world', 'transform_point', 'unit_circle']
