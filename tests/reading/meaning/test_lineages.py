"""Taxa that are listed along with their ancestors count once."""

import numpy as np
import pandas as pd
import pytest

from rpcore.reading.read import read_table


def taxa(counts, mark, ancestor):
    """Return the 30 species of `counts` in three phyla, and then those phyla and their kingdom."""
    phyla = [f"k__Bacteria{mark}p__P{n // 10}" for n in range(30)]
    species = counts.set_axis([f"{phylum}{mark}s__S{n}" for n, phylum in enumerate(phyla)])
    kingdom = counts.groupby(np.full(30, "k__Bacteria")).agg(ancestor)
    table = pd.concat([species, counts.groupby(np.array(phyla)).agg(ancestor), kingdom])
    return table.rename_axis(index="taxon", columns="sample")


@pytest.mark.parametrize("mark", ["|", ";", "; ", "."])
def test_one_rank_is_kept_in_any_layout(read, counts, sheet, is_right, mark):
    table = taxa(counts, mark, "sum")
    for content in table, table.T, table.T.stack().rename("abundance"):
        assert is_right(read(content.to_csv(sep="\t"), sheet))
        assert read(content.to_csv(sep="\t"), sheet, matrix="phylum").X.shape == (12, 3)


def test_reads_that_were_assigned_no_further_stay(read, counts, sheet):
    assert read(taxa(counts, ";", "min").to_csv(sep="\t"), sheet).X.shape == (12, 34)


def test_the_profile_of_one_sample_is_one_row(source, counts):
    profile = taxa(counts, "|", "sum").iloc[:, :3].rename_axis(index="#clade_name")
    profile.columns = ["NCBI_tax_id", "relative_abundance", "coverage"]
    table = read_table(source(profile.to_csv(sep="\t")))
    assert table.body.numbers[:, 1:].tolist() == [profile.relative_abundance.tolist()]


def features_in_rows(corner, names):
    values = np.random.default_rng(0).random((len(names), 12)).round(3)
    frame = pd.DataFrame(values, pd.Index(names, name=corner)).add_prefix("S")
    return frame.to_csv(sep="\t")


def test_a_row_of_ages_among_taxa_is_no_feature(read):
    phyla = [f"k__Bacteria|p__P{n}" for n in range(15)]
    dataset = read(features_in_rows("clade_name", ["age", "k__Bacteria", *phyla]))
    assert dataset.schema.features == tuple(phyla) and "age" in dataset.ignored


def test_a_pathway_s_strata_do_not_stand_beside_its_total(read):
    totals = [f"PWY-{n}: pathway" for n in range(15)]
    ends = "", "|g__Bacteroides.s__Bacteroides_dorei", "|unclassified"
    names = [total + end for total in totals for end in ends]
    assert read(features_in_rows("# Pathway", names)).schema.features == tuple(totals)
