"""A run from start to end: build, choose, measure, store, print."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runner import (
    build,
    compile_time,
    gpu_timing,
    host_timing,
    languages,
    machine,
    native,
    plots,
    python,
    random_sweep,
    results,
    scan_plot,
    sweep_plot,
    tables,
)
from runner._json_file import FileError, require_writable, write_atomically
from runner.arguments import parse
from runner.cases import SUITES, SUITES_ON_REQUEST, Case, Selection, format_size
from runner.errors import BenchError
from runner.random_sweep import plot as random_plot

# Compile times need an architecture even where there is no GPU to ask.
_TUNED_ARCHITECTURE = "90"


def _suites(arguments: Namespace, gpu: str | None, nvcc: str | None) -> list[str]:
    """Those asked for, which must all be possible, or else all that are."""
    obstacles = {}
    if not nvcc:
        obstacles["compile"] = "nvcc was not found"
        if not arguments.no_build:
            obstacles["gpu"] = "nvcc was not found"
    if not gpu and not (arguments.build_only or arguments.list):
        obstacles["gpu"] = "there is no CUDA GPU or driver"
    elif not (gpu or arguments.arch or arguments.no_build):
        obstacles["gpu"] = "there is no CUDA GPU to build for, and no --arch"
    if not gpu and "gpu" in obstacles and "languages" in arguments.suite:
        obstacles["languages"] = obstacles["gpu"]
    if not gpu and "gpu" in arguments.device and not arguments.list:
        obstacles["random"] = "there is no CUDA GPU or driver"

    for suite, obstacle in obstacles.items():
        if suite in arguments.suite:
            raise BenchError(f"cannot run the {suite} suite: {obstacle}")
        if not arguments.suite:
            print(f"Leaving out the {suite} suite: {obstacle}.", file=sys.stderr)
    left_out = {*obstacles, *SUITES_ON_REQUEST}
    return arguments.suite or [suite for suite in SUITES if suite not in left_out]


def _prepare_cases(arguments: Namespace) -> list[Case]:
    gpu, nvcc = machine.gpu_architecture(), machine.find_nvcc()
    architecture = arguments.arch or gpu or _TUNED_ARCHITECTURE
    cccl = machine.cccl_include_dirs(arguments.cccl) if arguments.cccl else []
    suites = _suites(arguments, gpu, nvcc)

    cases = []
    if "gpu" in suites or "cpu" in suites:
        if not arguments.no_build:
            for_gpu = None
            if "gpu" in suites and nvcc:
                for_gpu = build.gpu_options(
                    nvcc, architecture, arguments.family, arguments.type, cccl
                )
            build.build(arguments.build_dir, arguments.jobs, for_gpu, for_cpu="cpu" in suites)
        cases += native.load_cases(arguments.build_dir)
        keys = {who.key for case in cases for who in case.contenders}
        if cccl and "cub" in keys and "cccl" not in keys:
            print("These libraries were built without --cccl, so it is left out.", file=sys.stderr)
    if "python" in suites:
        cases += python.cases(gpu is not None, nvcc, architecture, arguments.build_dir)
    if "languages" in suites:
        cases += languages.cases(
            arguments.build_dir, nvcc, architecture, arguments.jobs, not arguments.no_build
        )
    if "random" in suites:
        has_gpu = gpu is not None or "gpu" in arguments.device
        cases += random_sweep.cases(has_gpu, arguments.seed, arguments.calls, arguments.passes)
    if nvcc and "compile" in suites:
        cases += compile_time.cases(nvcc, architecture, cccl)
    return Selection(suites=suites).apply(cases)


def _choose(cases: Sequence[Case], arguments: Namespace) -> list[Case]:
    """A mistyped filter is an error even if the others match, since its rows would be missed."""
    filters = [(f"--case {part}", Selection(name_parts=[part])) for part in arguments.case]
    filters += [(f"--type {name}", Selection(types=[name])) for name in arguments.type]
    filters += [(f"--size {format_size(n)}", Selection(sizes=[n])) for n in arguments.size]
    together = Selection((), arguments.case, arguments.type, arguments.size, arguments.words)
    for spelling, selection in [*filters, ("the filters together", together)]:
        if not selection.apply(cases):
            raise BenchError(f"no case matches {spelling}; --list shows the cases")
    return together.apply(cases)


def _results_file(arguments: Namespace) -> Path:
    return Path(arguments.show or arguments.json or arguments.build_dir / "results.json")


def _require_separate_files(arguments: Namespace) -> None:
    files = {
        "the results": _results_file(arguments),
        "--markdown": arguments.markdown,
        "--plot": arguments.plot,
        "--plot-scans": arguments.plot_scans,
        "--plot-random": arguments.plot_random,
    }
    users: dict[str, str] = {}
    for user, file in files.items():
        if file and (first := users.setdefault(os.path.realpath(file), user)) != user:
            raise BenchError(f"{user} would overwrite {file}, which is also for {first}")


def _measure(cases: Sequence[Case], arguments: Namespace) -> results.Results:
    stored = _results_file(arguments)
    require_writable(stored)
    python.prepare(cases, arguments.jobs)
    fixed = [case for case in cases if case.suite != "random"]
    on_gpu = [case for case in fixed if case.clock.suite == "gpu"]
    on_host = [case for case in fixed if case.clock.suite != "gpu"]
    from_nvbench = gpu_timing.measure(on_gpu, arguments.samples) if on_gpu else None
    from_host = host_timing.measure(on_host, arguments.samples)
    # Last, since it leaves PyTorch with one thread.
    drawn, gpu = random_sweep.measure(cases, arguments.samples, arguments.seconds)
    cpu = machine.cpu_description()
    document = results.assemble(from_nvbench, from_host + drawn, cases, cpu, gpu)
    write_atomically(stored, json.dumps(document, separators=(",", ":")) + "\n")
    print(f"Results are in {stored}.", file=sys.stderr)
    return results.interpret(document, str(stored))


def _stored(arguments: Namespace) -> results.Results:
    loaded = results.load(arguments.show)
    selection = Selection(
        arguments.suite, arguments.case, arguments.type, arguments.size, arguments.words
    )
    rows = [
        row for row in loaded.rows if selection.allows(row.clock, row.name, row.type, row.items)
    ]
    if not rows:
        raise BenchError(f"{arguments.show} holds no such results")
    return replace(loaded, rows=rows)


def _report(measured: results.Results, arguments: Namespace) -> int:
    text = tables.render(measured)
    if arguments.markdown:
        write_atomically(arguments.markdown, text)
    encoding = sys.stdout.encoding
    print(text.encode(encoding, errors="replace").decode(encoding), end="")
    if arguments.plot:
        write_atomically(arguments.plot, sweep_plot.render(measured))
    if arguments.plot_scans:
        write_atomically(arguments.plot_scans, scan_plot.render(measured))
    if arguments.plot_random:
        write_atomically(arguments.plot_random, random_plot.render(measured))
    return 1 if measured.failed else 0


def _run(arguments: Namespace) -> int:
    _require_separate_files(arguments)
    if arguments.markdown:
        require_writable(arguments.markdown)
    for picture in filter(None, (arguments.plot, arguments.plot_scans, arguments.plot_random)):
        plots.require_matplotlib()
        require_writable(picture)
    if arguments.show:
        return _report(_stored(arguments), arguments)
    cases = _choose(_prepare_cases(arguments), arguments)
    if arguments.plot and not any(sweep_plot.is_in_sweep(case.name) for case in cases):
        raise BenchError("nothing to plot: no case named sweep is chosen")
    if arguments.plot_scans and all(case.name != scan_plot.CASE_NAME for case in cases):
        raise BenchError(f"nothing to plot: no case named {scan_plot.CASE_NAME} is chosen")
    if arguments.plot_random and all(case.suite != "random" for case in cases):
        raise BenchError("nothing to plot: the random suite is not chosen")
    if not (arguments.list or arguments.no_build):
        random_sweep.prepare(cases, arguments.jobs)
    if arguments.list:
        for case in cases:
            sizes = " ".join(map(format_size, case.sizes))
            print(f"{case.suite:10}{case.name:41} {case.type:7}{sizes}")
    if arguments.list or arguments.build_only:
        return 0
    return _report(_measure(cases, arguments), arguments)


def main(argv: Sequence[str]) -> int:
    try:
        return _run(parse(argv))
    except (BenchError, FileError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
