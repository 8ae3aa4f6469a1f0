"""HDF5 files, read with h5py by their documented layouts: AnnData, Cell Ranger and BIOM.

The formats' own libraries are not used: anndata holds pandas back, and none of them can measure
an array before it is loaded.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rpcore.data.limits import check_cells, check_entries, check_unpacked
from rpcore.errors import InputError, require
from rpcore.messages import listed
from rpcore.reading.formats.counts import FeatureList, biom_table, typed_counts
from rpcore.reading.formats.frames import as_strings, choose_matrix, matrix_table, table_of_samples
from rpcore.reading.formats.input_file import InputFile, is_damaged
from rpcore.reading.formats.table import Format, Table, told_apart
from rpcore.reading.options import ReadOptions

_WHAT = "HDF5 file"
_OTHER_LAYOUTS = {
    "mod": "a MuData file. Save one modality, as with mdata['rna'].write_h5ad(file)",
    "row_attrs": "a loom file. Save it as h5ad, with anndata's read_loom and write_h5ad",
    "assays": "an h5Seurat file. Save it as h5ad, as with SeuratDisk::Convert",
    "umi": "Cell Ranger's list of molecules. Give its filtered_feature_bc_matrix.h5",
}
Column = Callable[[], Any]
"""Reads one column of a frame."""


def is_hdf5(source: InputFile) -> bool:
    return source.head.startswith(b"\x89HDF\r\n\x1a\n")


def read_hdf5(source: InputFile, options: ReadOptions) -> Table:
    name = source.name
    with opened(source) as file:
        if "observation/ids" in file:
            return _biom(name, file)
        if genomes := [
            key for key in file if f"{key}/barcodes" in file and f"{key}/indptr" in file
        ]:
            return _cell_ranger(name, file, genomes, options.matrix)
        for key, what in _OTHER_LAYOUTS.items():
            require(key not in file, f"{name} is {what}.")
        matrices = _matrices(name, file)
        require(
            "obs" in file and matrices,
            f"{name} is an HDF5 file, but not AnnData with a matrix, Cell Ranger's matrix or BIOM. "
            "Save it with anndata's write_h5ad, or as Parquet or npz.",
        )
        return _anndata(name, file, matrices, options.matrix)


@contextmanager
def opened(source: InputFile) -> Iterator[Any]:
    """Open an HDF5 file. Call this only within `native.isolated`, since the library can hang."""
    import h5py  # only these files need it

    try:
        with source.open() as stream, h5py.File(stream, "r") as file:
            _require_self_contained(source.name, file)
            yield file
    except (InputError, MemoryError):
        raise
    except (OSError, RuntimeError, OverflowError) as error:  # the library's, of the bytes
        raise InputError(is_damaged(source.name, _WHAT)) from error
    except Exception as error:
        raise InputError(
            f"{source.name} is HDF5 in a layout that this version of rpcore does not know. Save "
            "its table as Parquet, npz or Matrix Market."
        ) from error


def array_of(name: str, node: Any) -> np.ndarray:
    """Load a dataset, once its size has been held against the limits."""
    import h5py

    shape = node.shape or (1,)
    check_cells(name, max(shape), math.prod(shape) // max(1, *shape))
    check_unpacked(name, node.size * node.dtype.itemsize)
    # HDF5 makes up whatever was never written, so a shape alone costs a file nothing.
    require(not node.size or node.id.get_storage_size(), is_damaged(name, _WHAT))
    steps = node.id.get_create_plist()
    require(
        all(h5py.h5z.filter_avail(steps.get_filter(n)[0]) for n in range(steps.get_nfilters())),
        f"{name} is compressed by an HDF5 plugin, such as Blosc or Zstandard. Save it with gzip "
        "compression, or with none.",
    )
    return np.asarray(node[()])


def _require_self_contained(name: str, file: Any) -> None:
    """Refuse links into other files, which the sender of this one has no business reading."""
    import h5py

    def leads_out(path: str, link: Any) -> object:
        if isinstance(link, h5py.HardLink):
            node = file[path]
            return (isinstance(node, h5py.Dataset) and (node.is_virtual or node.external)) or None
        return isinstance(link, h5py.ExternalLink) or None

    require(
        not file.visititems_links(leads_out),
        f"{name} keeps some of its data in other files. Save it as one file.",
    )


def _strings(name: str, node: Any) -> list[str]:
    return list(as_strings(array_of(name, node).ravel()))


def _sparse(name: str, node: Any, shape: tuple[int, ...], by_column: bool = False) -> Any:
    from scipy.sparse import csc_array, csr_array

    check_entries(name, shape[0], shape[1], node["data"].size)
    data, indices, starts = (array_of(name, node[part]) for part in ("data", "indices", "indptr"))
    kind = csc_array if by_column else csr_array
    return kind((data.astype(np.float64), indices, starts), shape=shape)


def _biom(name: str, file: Any) -> Table:
    features, samples = (_strings(name, file[f"{key}/ids"]) for key in ("observation", "sample"))
    values = _sparse(name, file["sample/matrix"], (len(samples), len(features)))
    about = {
        key.replace("@@SLASH@@", "/"): array_of(name, node)
        for key, node in file.get("sample/metadata", {}).items()
        if _shape(node) == (len(samples),)
    }
    return biom_table(name, values, features, samples, pd.DataFrame(about))


def _cell_ranger(name: str, file: Any, genomes: list[str], wanted: str | None) -> Table:
    """Read the one matrix of version 3 and later, or that of one genome of an earlier version."""
    key, notes = genomes[0], list[str]()
    if len(genomes) > 1:
        key, notes = choose_matrix(name, genomes, wanted)
    group = file[key]
    parts = ("genes", "gene_names")
    if "features" in group:
        parts = ("features/id", "features/name")
    ids, symbols = (_strings(name, group[part]) for part in parts)
    types = group.get("features/feature_type")
    features = FeatureList(
        ids, symbols, [""] * len(ids) if types is None else _strings(name, types)
    )
    barcodes = _strings(name, group["barcodes"])
    values = _sparse(name, group, (len(barcodes), len(ids)))
    samples = table_of_samples(name, pd.DataFrame({"barcode": barcodes}))
    table = typed_counts(name, "10x h5", values, features, samples, wanted)
    table.account.notes.extend(notes)
    return table


def _anndata(
    name: str, file: Any, matrices: dict[str, tuple[str, Any]], wanted: str | None
) -> Table:
    key, notes = choose_matrix(name, list(matrices), wanted)
    place, node = matrices[key]
    if not hasattr(node, "shape"):
        layout = str(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format")))
        values = _sparse(name, node, _shape(node), by_column="csc" in layout)
    elif node.dtype.names:
        values = array_of(name, node)[key.removeprefix("obsm/")]
    else:
        values = array_of(name, node)
    if place == "obsm":
        features = [f"{key.removeprefix('obsm/')}_{n}" for n in range(1, values.shape[-1] + 1)]
    else:
        genes = file.get("raw/var", file.get("raw.var")) if place == "raw" else file["var"]
        (_, index), *others = _columns(name, genes)
        ids = next((read for title, read in others if title in ("gene_ids", "gene_id")), index)
        features = told_apart(*(list(as_strings(np.asarray(read()))) for read in (index, ids)))

    (title, index), *others = _columns(name, file["obs"])
    titles, columns, unread = ["obs_names" if title in ("", "_index") else title], [index()], []
    for title, read in others:
        if (column := read()) is None:
            unread.append(title)
        else:
            titles.append(title)
            columns.append(column)
    if unread:
        notes.append(f"Left out of obs for an encoding that is not read: {listed(unread)}.")
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(titles, axis=1)
    samples = table_of_samples(name, frame, typed=True)
    table = matrix_table(name, Format("h5ad", matrix=key), values, features, samples)
    table.account.notes.extend(notes)
    return table


def _matrices(name: str, file: Any) -> dict[str, tuple[str, Any]]:
    """Return the place and node of each matrix with a row for every cell, by its usual name."""
    nodes = {"X": file.get("X"), "raw": file.get("raw/X", file.get("raw.X"))}
    found = {key: (key, node) for key, node in nodes.items() if len(_shape(node)) == 2}
    for place in "layers", "obsm":
        for key, node in _entries(name, file.get(place)).items():
            if len(_shape(node)) == 2 or getattr(getattr(node, "dtype", None), "names", None):
                found[f"{place}/{key}" if key in found else key] = place, node
    return found


def _entries(name: str, mapping: Any) -> dict[str, Any]:
    """Return the nodes of one of AnnData's mappings, by key."""
    if mapping is None:
        return {}
    if hasattr(mapping, "shape"):  # before anndata 0.7, the fields of an array of records
        fields = mapping.dtype.names or ()
        return {field: mapping for field in fields if mapping.dtype[field].ndim == 1}
    if mapping.attrs.get("encoding-version") == "0.2.0" and "keys" in mapping:
        keys = _texts(name, mapping["keys"])
        return {key: mapping[f"item_{position}"] for position, key in enumerate(keys)}
    return dict(mapping)


def _shape(node: Any) -> tuple[int, ...]:
    if node is None or hasattr(node, "shape"):
        return tuple(getattr(node, "shape", None) or ())
    return tuple(map(int, node.attrs.get("shape", node.attrs.get("h5sparse_shape", ()))))


def _texts(name: str, node: Any) -> list[str]:
    return ["" if pd.isna(cell) else as_strings(cell) for cell in _column(name, node)]


def _columns(name: str, frame: Any) -> list[tuple[str, Column]]:
    """Return the titles and columns of a frame in any of its three layouts, the index first."""
    if hasattr(frame, "shape"):  # before anndata 0.7, an array of records
        records = array_of(name, frame)
        kept = frame.file.get("uns", {}) if frame.name == "/obs" else {}
        return [
            (field, partial(_field, name, records[field], kept.get(f"{field}_categories")))
            for field in records.dtype.names or ()
        ]
    if "df:index" in frame.attrs:
        titles = _texts(name, frame["columns"])
        index = int(np.ravel(frame.attrs["df:index"])[0])
        order = sorted(range(len(titles)), key=lambda position: position != index)
        return [(titles[n], partial(_column, name, frame[f"column_{n}"])) for n in order]
    keys = as_strings(
        np.array([frame.attrs["_index"], *np.ravel(frame.attrs["column-order"])], object)
    )
    return [(key, partial(_column, name, frame[key])) for key in dict.fromkeys(keys)]


def _field(name: str, values: np.ndarray, categories: Any) -> Any:
    if categories is None or values.dtype.kind not in "iu" or values.max() >= categories.size:
        return values
    return _categorical(values, array_of(name, categories).ravel())


def _column(name: str, node: Any) -> Any:
    """Return the values of a column, or None if their encoding is unknown."""
    if hasattr(node, "shape"):
        if "categories" not in node.attrs:
            return array_of(name, node) if node.ndim == 1 else None
        categories = array_of(name, node.file[node.attrs["categories"]])
        return _categorical(array_of(name, node), categories)
    if "codes" in node:
        return _categorical(array_of(name, node["codes"]), _column(name, node["categories"]))
    if "values" not in node or "mask" not in node:
        return None
    values = array_of(name, node["values"]).astype(object)
    values[array_of(name, node["mask"])] = None
    return values


def _categorical(codes: np.ndarray, categories: np.ndarray) -> pd.Categorical:
    """Return the category of each code, and none for -1."""
    names = as_strings(categories) if categories.dtype.kind in "OS" else categories
    return pd.Categorical(np.append(names.astype(object), [None])[codes])
