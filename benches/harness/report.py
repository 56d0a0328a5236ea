"""The tables of a hardware check. They depend only on its JSON, in which any measurement may be missing."""

import statistics
from collections import Counter
from collections.abc import Iterator

from .runs import Json
from .tables import table

REHEARSAL = (
    "REHEARSAL on the simulator, with a tiny size in place of each one named. No GPU was used, and there are no times."
)
END_TO_END = ["small", "medium", "full"]
VARIANTS = {"host": "Host", "default": "Default", "forced": "Forced", "cuda": "CUDA", "cublas": "cuBLAS"}
# How often a copy's bytes cross a memory bus that its bandwidth is quoted for.
COPIES = {
    "host_to_host": 1,
    "pageable_to_device": 1,
    "pageable_to_host": 1,
    "pinned_to_device": 1,
    "pinned_to_host": 1,
    "device_to_device": 2,
}


def render(results: Json) -> str:
    sections = [
        ("Problems", _problems_table(results)),
        ("Driver costs", _costs(results)),
        ("Kernel time", _kernels(results)),
        ("Tile shapes", _sweep(results, "tiles")),
        ("Device passes", _sweep(results, "passes")),
        ("End to end", _end_to_end(results)),
        ("Loading PTX", _modules(results)),
    ]
    return f"# Hardware check\n\n{summary(results)}\n" + "".join(f"\n## {title}\n\n{text}" for title, text in sections)


def summary(results: Json) -> str:
    packed, device = results["packed"], results.get("device")
    lines = [f"**{REHEARSAL}**", ""] if results["rehearsal"] else []
    lines += [
        f"- Device: {device['name']}, {device['arch']}, driver API {device['driver_api']}" if device else "- No device",
        f"- polygpu {packed['revision']}, with {packed['host_compiler']} and `{' '.join(packed['flags'])}`",
        f"- nvcc: {results.get('nvcc')}",
    ]
    for stage in dict.fromkeys(record["stage"] for record in results["records"]):
        counts = Counter(record["status"] for record in results["records"] if record["stage"] == stage)
        lines.append(f"- {stage}: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
    return "\n".join(lines if results["finished"] else [*lines, "- The check did not finish."])


def problems(results: Json) -> list[Json]:
    """It is no problem that the host's build is too slow for a full size."""
    return [
        record
        for record in results["records"]
        if record["status"] not in ("ok", "skipped")
        and (record["stage"], record["variant"], record["status"]) != ("full", "host", "timeout")
    ]


def _problems_table(results: Json) -> str:
    columns = ["stage", "program", "size", "variant", "status", "message"]
    rows = [[record[column] for column in columns] for record in problems(results)]
    return table([column.capitalize() for column in columns], rows, len(columns)) if rows else "None.\n"


def _costs(results: Json) -> str:
    rows = []
    for record in results["records"]:
        for name, cost in record.get("costs", {}).items():
            rate = _ratio(record["bytes"] * COPIES[name] / 1e9, cost["seconds"]) if name in COPIES else None
            rows.append([record["variant"], name.replace("_", " "), _number(cost["seconds"], 1e6), _number(rate)])
    copied = _probe(results, "copy").get("bytes", 0)
    note = f"Medians. Large copies move {copied:,} bytes. Device to device counts bytes read and bytes written.\n\n"
    return note + table(["Probe", "Cost", "Microseconds", "GB/s"], rows, 2)


def _kernels(results: Json) -> str:
    copy = _probe(results, "copy")
    bandwidth = _ratio(2 * copy.get("bytes", 0), copy.get("costs", {}).get("device_to_device", {}).get("seconds"))
    rows, speedups = [], []
    for program, size, variants in _groups(results, "kernels"):
        record = variants.get("polygpu", {})
        ours, cuda, cublas = (variants.get(it, {}).get("kernel_seconds") for it in ("polygpu", "cuda", "cublas"))
        speedups.append(_ratio(cuda, ours))
        rows.append(
            [
                program,
                size,
                record.get("checked_against") or "-",
                *(_time(variants.get(it), "kernel_seconds") for it in ("polygpu", "cuda", "cublas")),
                _number(speedups[-1]),
                _number(_ratio(cublas, ours), 100),
                _number(_ratio(record.get("operations"), ours), 1e-9),
                _number(_ratio(_ratio(record.get("bytes"), ours), bandwidth), 100),
                _number(_transfer_rate(record), 1e-9),
                _number(record.get("call_seconds"), 1e3),
            ]
        )
    head = ["Program", "Size", "Checked against", "polygpu", "CUDA", "cuBLAS", "Speed-up over CUDA", "% of cuBLAS"]
    note = (
        "Milliseconds between device events, without copies: the median of the rounds after a warm-up. Bandwidth "
        "is the bytes of one pass a step, against a device-to-device copy. Transfers are polygpu's bytes over all "
        "its time outside kernels. The whole call is polygpu's, with transfers and with any loop that stayed on "
        "the host.\n\n"
    )
    text = note + table([*head, "GFLOP/s", "% of bandwidth", "Transfers, GB/s", "Whole call"], rows, 3)
    if known := [speedup for speedup in speedups if speedup]:
        text += f"\nGeometric mean of {len(known)} speed-ups over CUDA: {_number(statistics.geometric_mean(known))}.\n"
    return text


def _transfer_rate(record: Json) -> float | None:
    regions = [region for region in record.get("regions", []) if region.get("total_seconds")]
    moved = sum(region["bytes_to_device"] + region["bytes_to_host"] for region in regions)
    return _ratio(moved, sum(region["total_seconds"] - region["kernel_seconds"] for region in regions))


def _sweep(results: Json, stage: str) -> str:
    defaults = {(program, size): variants.get("polygpu", {}) for program, size, variants in _groups(results, "kernels")}
    rows = []
    for program, size, variants in _groups(results, stage):
        default = defaults.get((program, size), {}).get("kernel_seconds")
        for variant, record in variants.items():
            speedup = _ratio(default, record.get("kernel_seconds"))
            rows.append([program, size, variant, _time(record, "kernel_seconds"), _number(speedup)])
    return table(["Program", "Size", "Build", "Kernel, ms", "Speed-up over the default"], rows, 3)


def _end_to_end(results: Json) -> str:
    rows = []
    for stage in END_TO_END:
        for program, size, variants in _groups(results, stage):
            host, default = (variants.get(it, {}).get("process_seconds") for it in ("host", "default"))
            times = (_time(variants.get(it), "process_seconds", "call_seconds") for it in VARIANTS)
            if any(record["status"] != "skipped" for record in variants.values()):
                rows.append([program, size, *times, _number(_ratio(default, host))])
    note = (
        "Milliseconds of the whole process / of the hot function's only call, with the driver's start-up and all "
        "copies. The fastest run. Default and Forced are polygpu's build, without settings and with offloading "
        "forced.\n\n"
    )
    return note + table(["Program", "Size", *VARIANTS.values(), "Default / Host"], rows, 2)


def _modules(results: Json) -> str:
    compiled, cached = (_probe(results, it).get("modules", {}) for it in ("compile", "load from cache"))
    rows = [
        [name, module["bytes"], _number(module["seconds"], 1e3), _number(cached.get(name, {}).get("seconds"), 1e3)]
        for name, module in compiled.items()
    ]
    return table(["Module", "PTX bytes", "Compiled, ms", "From the driver's cache, ms"], rows)


def _probe(results: Json, variant: str) -> Json:
    return next((it for it in results["records"] if (it["stage"], it["variant"]) == ("costs", variant)), {})


def _groups(results: Json, stage: str) -> Iterator[tuple[str, str, dict[str, Json]]]:
    """Each program and size of a stage, with its records by variant."""
    groups: dict[tuple[str, str], dict[str, Json]] = {}
    for record in results["records"]:
        if record["stage"] == stage:
            groups.setdefault((record["program"], record["size"]), {})[record["variant"]] = record
    return ((program, size, variants) for (program, size), variants in groups.items())


def _time(record: Json | None, *keys: str) -> str:
    if not record:
        return ""
    if record["status"] != "ok":
        return str(record["status"])
    return " / ".join(_number(record[key], 1e3) for key in keys if record.get(key) is not None) or "ok"


def _ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def _number(value: float | None, scale: float = 1) -> str:
    if value is None:
        return "-"
    return f"{value * scale:,.0f}" if value * scale >= 100 else f"{value * scale:.3g}"
