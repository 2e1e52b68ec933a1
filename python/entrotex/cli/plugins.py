"""``entrotex plugins``."""

import inspect
import shutil
import textwrap
from typing import TYPE_CHECKING

from entrotex.cli.console import say

if TYPE_CHECKING:
    from entrotex.plugins.registry import PluginInfo


def plugins() -> None:
    """List the features, classifiers and regressors, with their origins and parameters."""
    from entrotex.plugins.registry import describe_plugins

    found = describe_plugins()
    width = min(100, shutil.get_terminal_size((100, 24)).columns)
    for kind in ("feature", "classifier", "regressor"):
        say(f"{kind.capitalize()}s")
        for plugin in found:
            if plugin.kind == kind:
                say(_entry(plugin, width))
        say()
    say("Give one as a SPEC: its name, or a call such as 'fuzzy_entropy(m=[1,2], scales=10)'.")


def _entry(plugin: "PluginInfo", width: int) -> str:
    parameters = ", ".join(
        name if default is inspect.Parameter.empty else f"{name}={default!r}"
        for name, default in plugin.parameters.items()
    )
    indent = " " * 6
    details = [plugin.error] if plugin.error else [plugin.summary, parameters]
    wrapper = textwrap.TextWrapper(max(width, 40), indent, indent, break_on_hyphens=False)
    heading = f"  {plugin.name}  ({plugin.origin}){'  BROKEN' if plugin.error else ''}"
    return "\n".join([heading, *(wrapper.fill(text) for text in details if text)])
