# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The command line: `python -m convnd import model.onnx -o model.mlir`."""

import argparse
import re
import sys
from pathlib import Path

from . import _files, _stablehlo


def _parse_shape(text: str) -> tuple[str, list[int]]:
    match = re.fullmatch(r"(.+)=([0-9]+(x[0-9]+)*)?", text, re.DOTALL)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not like input=1x3x224x224")
    return match[1], [int(extent) for extent in re.findall("[0-9]+", match[2] or "")]


def _import(model: Path, shapes: dict[str, list[int]]) -> str:
    # A pipe can be read only once, so only a file is looked into.
    if model.suffix != ".mlir" and not _holds_mlir(model):
        from .onnx import to_mlir

        return to_mlir(model, shapes=shapes)
    if shapes:
        raise ValueError("--shape is for ONNX; give JAX the shapes when it lowers the function")
    return _stablehlo.to_mlir(model.read_bytes())


def _holds_mlir(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _stablehlo.is_mlir(file.read(4096))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m convnd")
    commands = parser.add_subparsers(required=True, dest="command")
    command = commands.add_parser(
        "import", help="write an ONNX or StableHLO model as MLIR, with its weights"
    )
    command.add_argument("model", type=Path)
    command.add_argument("-o", "--output", default="-", help="default: standard output")
    command.add_argument(
        "--shape",
        type=_parse_shape,
        action="append",
        default=[],
        metavar="INPUT=1x3x224x224",
        help="fix the dynamic extents of an input",
    )
    args = parser.parse_args()
    try:
        output = Path(args.output)
        if output.exists() and output.samefile(args.model):
            raise ValueError("the output would overwrite the model")
        text = _import(args.model, dict(args.shape))
        if args.output == "-":
            with open(sys.stdout.fileno(), "w", closefd=False) as stream:
                stream.write(text)
        else:
            with _files.replace(output) as file:
                file.write(text.encode())
    except (ImportError, OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
