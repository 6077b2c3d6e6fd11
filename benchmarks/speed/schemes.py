"""A bundle's members converted again under other quantization schemes.

These files show what a scheme would cost. Nothing checks that they still answer rightly.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click

from edge.base.durable import write_atomically
from edge.base.errors import EdgeError
from edge.bundle.files import Bundle
from edge.bundle.interpreter import native_logs_hidden
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize

cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="A folder that keeps the converted networks from run to run.",
)


def file(cache: Path, bundle: Bundle, member: str, scheme: str) -> Path:
    """`member` is the name of its file in the bundle."""
    return cache / f"{bundle.manifest.checksums[member][:16]}-{scheme}.tflite"


def _convert(name: str, content: bytes, files: Mapping[str, Path], crops: Sequence[Pixels]) -> None:
    from convert.cli.options import import_tensorflow

    import_tensorflow()
    from convert.networks.from_tflite import keras_member
    from convert.networks.tflite import exporter

    model = keras_member(name, content)
    shape = model.input_shape[1:]
    cells = [resize(crop, shape[1], shape[0]) for crop in crops]
    with (
        native_logs_hidden(),
        exporter(name, lambda x: {"logits": model(x, training=False)}, shape, cells) as export,
    ):
        for scheme, path in files.items():
            write_atomically(path, export(scheme))


def prepare(
    cache: Path, bundle: Bundle, schemes: Sequence[str], crops: Sequence[Pixels] = ()
) -> None:
    """Convert those that the cache lacks, in a process that takes TensorFlow away with it.

    int8 needs `crops` to calibrate on.
    """
    cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        for spec in bundle.manifest.members:
            files = {scheme: file(cache, bundle, spec.file, scheme) for scheme in schemes}
            if missing := {scheme: path for scheme, path in files.items() if not path.exists()}:
                click.echo(f"Converting {spec.name} to {', '.join(missing)}.", err=True)
                content = bundle.files[spec.file]
                try:
                    process.submit(_convert, spec.name, content, missing, crops).result()
                except EdgeError as error:
                    raise click.ClickException(str(error)) from error
