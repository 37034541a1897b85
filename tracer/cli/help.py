"""The layout of --help. Typer's own names each parameter's Python type, which means nothing at a prompt."""

from inspect import cleandoc
from typing import Any

from typer.core import TyperCommand, TyperGroup


def _row(parameter: Any) -> tuple[str, str]:
    text = parameter.help or ""
    if parameter.param_type_name == "argument":
        return parameter.metavar, text
    names = ", ".join(sorted(parameter.opts, key=lambda name: name.startswith("--")))
    if parameter.is_flag:
        return names, text
    has_default = parameter.show_default and parameter.default is not None
    default = str(parameter.default).removesuffix(".0")
    return f"{names} {parameter.metavar}", f"{text} By default {default}." if has_default else text


def _write_help(command: Any, context: Any, formatter: Any) -> None:
    command.format_usage(context, formatter)
    formatter.write_paragraph()
    formatter.write_text(cleandoc(command.help))
    sections: dict[str, list[tuple[str, str]]] = {}
    for parameter in command.get_params(context):
        usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
        panel = getattr(parameter, "rich_help_panel", None)
        sections.setdefault(panel if isinstance(panel, str) else usual, []).append(_row(parameter))
    for name, inner in getattr(command, "commands", {}).items():
        sections.setdefault("Commands", []).append((name, cleandoc(inner.help).partition("\n")[0]))
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(rows)


class Subcommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (parameter for parameter in self.params if parameter.param_type_name == "argument")
        return ["[OPTIONS]", *(str(argument.metavar) for argument in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)


class MainCommand(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)
