"""The `warpfold` command, which is also `python -m warpfold`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from warpfold._json_file import FileError

# Each module has add_arguments(parser) and run(arguments), and its docstring is its help.
_COMMANDS = {
    "info": "warpfold._commands.info",
    "compare": "warpfold._commands.compare",
    "bridge": "warpfold._commands.bridge",
    "precompile": "warpfold._commands.precompile",
    "tune": "warpfold._commands.tune",
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="warpfold")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, path in _COMMANDS.items():
        module = import_module(path)
        description = module.__doc__ or ""
        command = commands.add_parser(
            name, help=description.partition("\n")[0], description=description
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return 128 + signal.SIGPIPE
    except FileError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return status


if __name__ == "__main__":
    sys.exit(main())
