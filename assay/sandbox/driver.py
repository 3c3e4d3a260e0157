"""The shell script that is process 1 of every sandbox.

It reads the inputs from standard input, runs the command under its own deadline, kills what is left, and
prints a marker, one line of status and the output. Before the marker, both streams are the job's channel.
"""

import shlex

from assay.sandbox.archives import pack
from assay.sandbox.protocol import HOME, STATE, WORK, WRITABLE, Archive, Job

COMMAND_FOLDER = f"{STATE}/.job"
BASE_VARIABLES = {"HOME": HOME, "USER": "assay", "LOGNAME": "assay", "LANG": "C.UTF-8", "TZ": "UTC"}
START = b"\n"  # lets the back end put process 1 under its ceilings before anything is forked

# After the command only builtins run until the status is out, as a fork loop may have used up every process.
SCRIPT = """\
read -r start || exit 97
trap : HUP INT QUIT TERM
umask 022
exec 4>&1 1>&2 3<&0 0</dev/null
{unpack}
timeout -s KILL {seconds} sh {folder}/command {close}
status=$?
kill -9 -1 2>/dev/null
counted() {{
  [ -r "/sys/fs/cgroup/$1" ] || return 1
  while read -r name count; do
    [ "$name" = "$2" ] && [ "$count" != 0 ] && return 0
  done <"/sys/fs/cgroup/$1"
  return 1
}}
ceiling=
for folder in {writable}; do
  {{ true >"$folder/{marker}" && ! echo full >"$folder/{marker}" && ceiling=disk; }} 2>/dev/null
done
if counted pids.events max || counted pids/pids.events max; then ceiling=processes; fi
if counted memory.events oom_kill || counted memory/memory.oom_control oom_kill; then ceiling=memory; fi
echo "{marker}$status $ceiling" >&4
rm -f {probes} 2>/dev/null
{{ {collect}
}} >&4 3<&-
"""


def archives(job: Job) -> tuple[Archive, ...]:
    """Variables travel with the inputs, so that no process list or container record shows a credential."""
    variables = {**BASE_VARIABLES, **job.variables}
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    if job.path:
        lines.append(f'export PATH={shlex.quote(":".join(job.path))}:"$PATH"')
    text = "\n".join([*lines, f"cd {WORK}", job.command, ""])
    return (Archive(COMMAND_FOLDER, pack({"command": text.encode(errors="surrogateescape")})), *job.inputs)


def script(job: Job, inputs: tuple[Archive, ...], marker: str) -> str:
    unpack = [
        f"[ -d {target} ] || mkdir -p {target}\n"
        # tar stops at the end marker, so `cat` takes the padding that would otherwise stay in the stream.
        f"head -c {len(archive.content)} <&3 | {{ tar -x -C {target} && cat >/dev/null; }} || exit 97"
        for archive in inputs
        if archive.content and (target := shlex.quote(archive.target))
    ]
    return SCRIPT.format(
        unpack="\n".join(unpack),
        seconds=job.limits.seconds,
        folder=COMMAND_FOLDER,
        close="" if job.channel else "3<&- 4>&-",
        writable=" ".join(WRITABLE),
        probes=" ".join(f"{folder}/{marker}" for folder in WRITABLE),
        marker=marker,
        collect=job.collect,
    )
