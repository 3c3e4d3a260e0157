"""What a scripted model says to make a preset write one file."""

import base64
import shlex

from assay.gateway.scripted.script import Say, Script, run_commands
from assay.tools.presets import Preset


def writing(preset: Preset, path: str, text: str) -> Script:
    if preset.preflight.edits_by == "whole-file":
        return lambda question: Say(f"{path}\n```\n{text}```\n")
    # Encoded, so that no tool's own reading of shell syntax has anything to object to.
    write = f"echo {base64.b64encode(text.encode()).decode()} | base64 -d > {shlex.quote(path)}"
    return run_commands(write, *filter(None, [preset.preflight.last_command]))
