"""Print the command reference, from the commands' own --help. `make docs` saves it."""

import io

from rich.console import Console

from polyvec.cli.app import app


def help_for(*command: str) -> str:
    console = Console(file=io.StringIO(), width=100, color_system=None)
    app.help_print(list(command), console=console)
    return "\n".join(line.rstrip() for line in console.file.getvalue().strip().splitlines())


def commands_of(group):
    return [name for name in group if not name.startswith("-")]


print("# Commands\n\nWritten from `--help` by `make docs`.\n")
print("Results go to standard output, and progress and notices to standard error. The exit status is 0 when")
print(
    "the work is done (skipped files are listed), 1 when it failed, 2 for wrong usage and 130 after Ctrl-C."
)
for name in sorted(commands_of(app), key=lambda own: app[own].sort_key):
    for command in [[name, kind] for kind in commands_of(app[name])] or [[name]]:
        print(f"\n## {' '.join(command)}\n\n```text\n{help_for(*command)}\n```")
