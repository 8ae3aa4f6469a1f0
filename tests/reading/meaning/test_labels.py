"""Joining a labels file: which columns, which way round, and names that a pipeline changed."""

import io

import numpy as np
import pandas as pd
import pytest

from rpcore.errors import InputError
from rpcore.messages import mention
from rpcore.reading.inspection import preview
from rpcore.reading.options import ReadOptions
from rpcore.reading.read import read_dataset, read_test


def by_rows(counts):
    return counts.T.rename_axis(index="sample", columns=None).reset_index()


def numbered(frame, heading, start=1):
    frame = frame.copy()
    frame.insert(0, heading, range(start, start + len(frame)))
    return frame


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("heading", "start"), [("Nr", 1), ("Unnamed: 0", 0), ("", 0), ("id", 1), ("line", 1)]
)
@pytest.mark.parametrize("layout", ["samples in rows", "numbered genes"])
def test_names_beat_counters(read, counts, sheet, is_right, heading, start, layout):
    table = by_rows(counts) if layout == "samples in rows" else counts
    dataset = read(numbered(table, heading, start), numbered(sheet, heading, start))
    assert is_right(dataset)
    assert not dataset.warnings


def test_names_beat_a_counter_that_matches_more(read, counts, sheet):
    sheet.loc[sheet["sample"] == "S12", "sample"] = "S21"
    dataset = read(numbered(by_rows(counts), "Nr"), numbered(sheet, "Nr"))
    assert dataset.y.tolist() == ([0, 1, 1] * 4)[:11]


def test_numbers_that_name_samples_beat_a_counter(read, counts, sheet, is_right):
    table = by_rows(counts).assign(sample=range(1, 13))
    sheet["sample"] = sheet["sample"].str[1:].astype(int)
    assert is_right(read(numbered(table, "Nr"), numbered(sheet, "Nr")))


def test_links_that_disagree_are_a_question(read, counts, sheet, is_right):
    tubes = [f"tube {letter}" for letter in "abcdefghijkl"]
    table, sheet = by_rows(counts).assign(tube=tubes), sheet.assign(tube=tubes)
    with pytest.raises(InputError, match="disagree") as refusal:
        read(table, sheet, target="condition")
    assert all(mention("id_column", name) in refusal.value.message for name in ("sample", "tube"))
    assert is_right(read(table, sheet, target="condition", id_column="sample"))


def test_links_that_agree_are_no_question(read, counts, sheet, is_right):
    table, sheet = (f.assign(tube="t" + f["sample"].str[1:]) for f in (by_rows(counts), sheet))
    assert is_right(read(table, sheet, target="condition"))


def test_two_columns_of_labels_that_name_the_samples(read, counts, sheet, is_right):
    sheet["partner"] = np.roll(sheet["sample"], 1)
    with pytest.raises(InputError, match="`labels_id_column='partner'`"):
        read(counts.to_csv(), sheet)
    assert is_right(read(counts.to_csv(), sheet, labels_id_column="sample"))
    assert is_right(read(by_rows(counts), sheet))


def test_a_counter_does_not_join_files_whose_names_differ(read, counts, sheet):
    table = numbered(by_rows(counts), "Nr")
    sheet = numbered(sheet.assign(sample=sheet["sample"].str.replace("S", "P")), "Nr")
    with pytest.raises(InputError, match="only the counter 'Nr' matches"):
        read(table, sheet)
    assert "only counts the rows" in read(table, sheet, id_column="Nr").warnings[0]


@pytest.mark.parametrize(
    ("in_table", "in_labels"),
    [
        ("results/bam/{s}.bam", "{s}"),
        ("/data/run{n}/{s}/{s}.sorted.bam", "{s}"),
        ("star/{s}/Aligned.out.bam", "{s}"),
        ("C:\\raw\\{s}.d", "{s}.d"),
        ("{s}Aligned.sortedByCoord.out.bam", "{s}"),
        ("{s}_S{n}_L001.bam", "{s}"),
        ("..bam.{s}.bam", "{s}"),
        ("LFQ intensity {s}", "{s}"),
        ("LFQ.intensity.{s}", "LFQ intensity {s}"),
        ("LFQ intensity {s}", "iBAQ {s}"),
        ("[{n}] {s}.raw.PG.Quantity", "{s}"),
        ("{s}.mzML Peak area", "{s}.mzXML"),
        ("{s}.bam", "fastq/{s}.fastq.gz"),
        ("{s}", "{s}.CEL.gz"),
        ("X{n}A.L", "{n}A-L"),
        ("x{n}_wt_rep", "{n} WT-rep"),
        ("TCGA.AB.{n}", "TCGA-AB-{n}"),
        ("X{n}", "{n}"),
        ("GSM{n}_{word}.CEL.gz", "GSM{n}"),
        ("TCGA-AB-{n}-01A-{word}-07", "TCGA-AB-{n}"),
        ("X{n}.ko.bam", "{n}-ko"),
    ],
)
def test_names_that_a_pipeline_changed(read, counts, sheet, is_right, said, in_table, in_labels):
    def spell(form):
        return lambda sample: form.format(s=sample, n=int(sample[1:]), word="q" * int(sample[1:]))

    sheet["sample"] = sheet["sample"].map(spell(in_labels))
    dataset = read(counts.rename(columns=spell(in_table)).to_csv(), sheet)
    assert is_right(dataset)
    assert f"taking {spell(in_table)('S01')!r} for {spell(in_labels)('S01')!r}" in said(dataset)
    assert not dataset.warnings


@pytest.mark.parametrize(
    ("in_table", "in_labels"),
    [
        ("S{}", "P{}"),
        ("WT{}", "T{}"),
        ("Mouse {}", "Rat {}"),
        ("a{}+", "a{}-"),
        ("p1_A{}", "p2_A{}"),
    ],
)
def test_other_names_do_not_match(read, counts, sheet, in_table, in_labels):
    table = counts.set_axis([in_table.format(n) for n in range(12)], axis=1)
    with pytest.raises(InputError, match="No sample names"):
        read(table.to_csv(), sheet.assign(sample=[in_labels.format(n) for n in range(12)]))


def test_a_name_is_not_found_within_a_longer_number(read, counts, sheet):
    table = counts.set_axis([f"bam/S{n}.bam" for n in range(1, 13)], axis=1)
    sheet["sample"] = sheet["sample"].str.replace("S0", "S")
    dataset = read(table.to_csv(), sheet[sheet["sample"] != "S12"])
    assert dataset.y.tolist() == ([0, 1, 1] * 4)[:11]
    assert "'bam/S12.bam'" in dataset.warnings[0]


def test_numbers_alone_join_with_a_warning(read, counts, sheet, is_right):
    table = counts.set_axis([f"Sample_{n}" for n in range(1, 13)], axis=1)
    dataset = read(table.to_csv(), sheet.assign(sample=sheet["sample"].str[1:].astype(int)))
    assert is_right(dataset)
    assert "by the numbers in the names alone" in dataset.warnings[0]


def test_several_columns_for_each_sample(read, counts, sheet, is_right):
    kinds = {" Spectral Count": counts // 9, " Intensity": counts, " MaxLFQ Intensity": counts * 2}
    table = pd.concat([part.add_suffix(kind) for kind, part in kinds.items()], axis=1).to_csv()
    with pytest.raises(InputError, match="`sample_columns='Spectral Count'`"):
        read(table, sheet)
    dataset = read(table, sheet, sample_columns="intensity")
    assert is_right(dataset)
    assert not dataset.warnings
    assert np.array_equal(read(table, sample_columns="MaxLFQ").X, 2 * counts.T)


def test_a_sample_name_that_occurs_twice(read, counts, sheet):
    dataset = read(counts.rename(columns={"S12": "S01"}).to_csv(), sheet)
    assert "'S01' (column 2, column 13)" in dataset.warnings[-1]


def test_the_preview_shows_each_samples_label(read, counts, sheet):
    shown = preview(read(counts.to_csv(), sheet), rows=2, columns=1)
    first = [str(count) for count in counts.iloc[0, :2]]
    assert shown.to_dict("list") == {
        "sample": ["S01", "S02"],
        "condition": ["a", "b"],
        "G0x": first,
    }


def test_labels_on_another_sheet(read, counts, sheet, is_right, said):
    pytest.importorskip("openpyxl")
    book = workbook(data=counts.reset_index(), about=pd.DataFrame({"a": ["b"]}), design=sheet)
    assert is_right(read(book, book))
    assert "Read sheet 'design'" in said(read(book, book))
    book = workbook(
        data=counts.reset_index(), old=sheet.assign(condition=list("xy") * 6), new=sheet
    )
    with pytest.raises(InputError, match="`labels_sheet='old'` or `labels_sheet='new'`"):
        read(book, book)
    assert is_right(read(book, book, labels_sheet="new"))


def test_a_table_is_not_its_own_labels(read, counts):
    with pytest.raises(InputError, match="the table itself"):
        read(counts.to_csv(), counts.to_csv())


def test_each_file_has_its_own_layout(source, counts, sheet, is_right):
    table, labels = counts.to_csv(sep=";"), "sample:x\n" + sheet.to_csv(index=False, sep=":")
    options = ReadOptions(separator=";", labels_separator=":", labels_skip_lines=1)
    dataset = read_dataset(source(table), options, source(labels))
    assert is_right(dataset)
    assert is_right(read_test(source(table), dataset, options, source(labels)))
    own = {"test_separator": "!", "test_labels_separator": ",", "test_labels_skip_lines": 0}
    options = ReadOptions(separator=";", labels_separator=":", labels_skip_lines=1, **own)
    assert is_right(read_test(source(counts.to_csv(sep="!")), dataset, options, source(sheet)))


def test_a_further_files_message_names_its_own_setting(source, read, counts, sheet):
    table, dataset = source(counts.to_csv()), read(counts.to_csv(), sheet)
    with pytest.raises(InputError, match="`labels_skip_lines`"):
        read_dataset(table, ReadOptions(labels_skip_lines=99), source(sheet))
    with pytest.raises(InputError, match="`test_skip_lines`"):
        read_test(table, dataset, ReadOptions(test_skip_lines=99), source(sheet))
    with pytest.raises(InputError, match="`test_labels_skip_lines`"):
        read_test(table, dataset, ReadOptions(test_labels_skip_lines=99), source(sheet))
