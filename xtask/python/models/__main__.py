"""Exports the models that are not there yet, and checks acl on them."""

import argparse
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path

import tensor_files
from agreement import judge_network, tolerance
from decoders import checks
from models import handmade, language, operators, pytorch, quantized, small, speech, variants
from models.export import export
from runner import Acl, Outcome, Verdict

EXPORTERS = {
    name: exporter
    for module in (pytorch, handmade, small, quantized, speech, operators)
    for name, exporter in module.EXPORTERS.items()
}


def check(binary: Path, folder: Path) -> Iterator[tuple[str, Outcome]]:
    """Every set of inputs, with the optimiser on and off."""
    for inputs in sorted(folder.glob("inputs*.safetensors")):
        expected = tensor_files.load(inputs.with_name(inputs.name.replace("inputs", "expected")))
        for optimize in (True, False):
            label = f"{folder.name} {inputs.stem}{'' if optimize else ' --no-optimize'}"
            outputs = Acl(binary, optimize, timeout_seconds=600).run(folder / "model.onnx", inputs)
            if isinstance(outputs, Outcome):
                yield label, outputs
                continue
            yield label, judge_network(folder, outputs, expected, tolerance(folder))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="+")
    parser.add_argument("--acl", type=Path)
    parser.add_argument("--decoder-worker", type=Path)
    for exporter in language.Pythons._fields:
        parser.add_argument(f"--{exporter}-python", type=Path, default=Path(sys.executable))
    args = parser.parse_args()

    # Importing ONNX Runtime's 4-bit quantiser makes every library report its progress.
    logging.disable(logging.INFO)
    pythons = language.Pythons(args.optimum_python, args.genai_python)
    exporters = EXPORTERS | language.exporters(pythons) | variants.exporters(pythons.optimum)
    for pattern in args.patterns:
        if not any(fnmatch(name, pattern) for name in exporters):
            sys.exit(f"no model matches {pattern!r}. There are: {', '.join(exporters)}")
    chosen = dict.fromkeys(n for p in args.patterns for n in exporters if fnmatch(n, p))

    passed = failed = 0
    for name in chosen:
        folder = args.folder / name
        if not folder.exists():
            print(f"Exporting {name}", flush=True)
            try:
                with warnings.catch_warnings(action="ignore"):
                    export(exporters[name], folder)
            except Exception:  # A model that cannot be fetched should not hold up the rest.
                traceback.print_exc()
                failed += 1
                continue
        runs = check(args.acl, folder) if args.acl else ()
        generations = checks.check(args.decoder_worker, folder) if args.decoder_worker else ()
        for label, outcome in chain(runs, generations):
            print(f"{outcome.verdict:8}{label:50}{outcome.detail}", flush=True)
            passed += outcome.verdict == Verdict.PASSED
            failed += outcome.verdict != Verdict.PASSED

    print(f"The models are in {args.folder}")
    print(f"models: {passed} passed, {failed} failed" if args.acl else f"{failed} exports failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
