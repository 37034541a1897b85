"""Cutting the branches that a target's switches rule out, before Numba spends time on them."""

from typing import Any

from numba.core import ir, ir_utils

from tracer.lanes.switches import Switch


def _setting(function: Any, condition: ir.Var, switches: tuple[str, ...]) -> bool | None:
    """None unless the condition is a bare switch. Numba tests `bool(value)`."""
    call = ir_utils.guard(ir_utils.get_definition, function, condition)
    if not (isinstance(call, ir.Expr) and call.op == "call" and len(call.args) == 1):
        return None
    tested = ir_utils.guard(ir_utils.get_definition, function, call.args[0])
    return tested.value.name in switches if _is_switch(tested) else None


def _is_switch(value: Any) -> bool:
    return isinstance(value, ir.Global) and isinstance(value.value, Switch)


def prune(function: Any, switches: tuple[str, ...]) -> None:
    """Used anywhere but in a condition, a switch is True or False."""
    statements = [line for block in function.blocks.values() for line in block.find_insts(ir.Assign)]
    if not (readings := [line for line in statements if _is_switch(line.value)]):
        return
    for block in function.blocks.values():
        branch = block.terminator
        if isinstance(branch, ir.Branch) and (is_on := _setting(function, branch.cond, switches)) is not None:
            block.body[-1] = ir.Jump(branch.truebr if is_on else branch.falsebr, branch.loc)
    for line in readings:
        line.value = ir.Const(line.value.value.name in switches, line.loc)
    for label in ir_utils.compute_cfg_from_blocks(function.blocks).dead_nodes():
        del function.blocks[label]
    function._definitions = ir_utils.build_definitions(function.blocks)
