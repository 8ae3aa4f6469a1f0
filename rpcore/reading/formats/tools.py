"""The marks of the tools whose tables are read, and of the formats that are not.

`exports` does the reading. Patterns ignore case, and see a line without its quotation marks and
with a tab for every separator.
"""

import codecs
import re
from dataclasses import dataclass

from rpcore.reading.formats.input_file import InputFile

NEVER = "(?!)"
COUNTERS = (
    r"_{0,2}(no_feature|too_low_aQual|not_aligned|alignment_not_unique)|__ambiguous"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)


@dataclass(frozen=True)
class Tool:
    name: str
    first_line: str | None = None
    """How the file starts. The table may then be any distance down."""
    opens: str = NEVER
    """The line above the header. Its groups may state the numbers of `features` and `samples`,
    and of the annotation `columns` and `rows`."""
    header: str = NEVER
    closes: str = NEVER
    """The first line below the table."""
    about: str = NEVER
    """The first filled cell of a line above the header that describes each sample."""
    records: str = NEVER
    """A line above the header that describes one `sample`: its `subject`, and `pairs`."""
    annotations: str = NEVER
    """Headings of columns that describe features. The samples come after them."""
    names: str = NEVER
    """Headings of the columns that together name a feature, if that is not the first."""
    summaries: str = NEVER
    """What stands above the heading of a column that sums up several samples."""
    families: tuple[str, ...] = ()
    """Headings of the several columns of each sample, best first, with * for its name."""
    paired: bool = False
    """Each sample has its own column of wavelengths, with its name above."""
    not_features: str = NEVER
    flags: str = NEVER
    """Headings of columns with a + for a row that is not a feature."""
    gaps: tuple[str, ...] = ()
    """The tool's own words for a missing value."""
    ragged: bool = False
    """A row ends after its last value."""
    feature_ids: str = NEVER
    """Where samples are in rows: the label of the line that has an id above each feature."""
    technical: str = NEVER
    """Headings of columns that describe the measuring, and are no target."""


TOOLS = (
    Tool(
        "GEO",
        first_line=r"[!^]",
        opens=r"!(series_matrix|dataset)_table_begin",
        closes=r"!\w+_table_end",
        about=r"!Sample_(?P<name>.+)",
    ),
    Tool(
        "GCT",
        first_line=r"#1\.[23]",
        opens=r"(?P<features>\d+)\s+(?P<samples>\d+)(\s+(?P<columns>\d+)\s+(?P<rows>\d+))?\s*$",
        annotations="Desc(ription)?",
    ),
    Tool(
        "mwTab",
        first_line="#METABOLOMICS",
        opens=r"(MS|NMR)_\w+_DATA_START",
        closes=r"\w+_DATA_END",
        records=r"SUBJECT_SAMPLE_FACTORS *\t(?P<subject>[^\t]*)\t(?P<sample>[^\t]+)\t(?P<pairs>.*)",
    ),
    Tool("featureCounts", header=r"Geneid\tChr\tStart\tEnd\tStrand\tLength", annotations="Length"),
    Tool(
        "cBioPortal",
        header=r"(Hugo_Symbol|Entrez_Gene_Id|ENTITY_STABLE_ID)\t",
        annotations="Hugo_Symbol|Entrez_Gene_Id|Cytoband",
    ),
    *(
        Tool(
            "MaxQuant",
            header=header,
            names=names,
            annotations=r"iBAQ.peptides|.*___\d",
            families=(
                *("LFQ intensity *", "Reporter intensity corrected *", "Ratio H/L normalized *"),
                *("Intensity *", "iBAQ *"),
            ),
            not_features="(REV|CON)__.*",
            flags="Reverse|Decoy|(Potential.)?contaminant|Only.identified.by.site",
        )
        for header, names in [
            (r"(.*\t)?Majority.protein.IDs\t", NEVER),
            (r"Sequence\t(N.term.cleavage.window|Amino.acid.before)\t", NEVER),
            (r"Proteins\tPositions.within.proteins\t", "Proteins|Positions.within.proteins"),
        ]
    ),
    Tool(
        "MZmine",
        header=r"row.ID\t(.*\t)?row.m.z\t|id\t(.*\t)?mz_range:min\t",
        families=("* Peak area", "* Peak height", "datafile:*:area", "datafile:*:height"),
    ),
    Tool(
        "MS-DIAL",
        header=r"Alignment ID\t",
        about=r"(?P<name>.+)",
        annotations="(MS/MS|EI) spectrum",
        summaries="Average|Stdev",
    ),
    Tool(
        "FragPipe",
        header=r"(Protein.Group\tSubGroup\t)?Protein\tProtein.ID\t|Peptide.Sequence\t.*\tProtein.ID\t",
        names="Protein|(Modified|Peptide).Sequence|Charge",
        annotations="(Combined|Summarized).*",
        families=(
            *("* MaxLFQ Intensity", "* Razor Intensity", "* Intensity", "* Unique Intensity"),
            *("* Total Intensity", "* MaxLFQ Unique Intensity", "* MaxLFQ Total Intensity"),
            *("* Spectral Count", "* Unique Spectral Count", "* Total Spectral Count"),
        ),
        not_features="(contam|rev)_.*",
    ),
    Tool(
        "DIA-NN",
        header=r"Protein.Group\t(Protein.Ids\t)?Protein.Names\tGenes\tFirst.Protein.Description\t",
        names="Protein.Group|Precursor.Id",
        ragged=True,
        annotations=r"First.Protein.Description|N.(\w+.)?Sequences|Precursor.Id",
    ),
    Tool(
        "Spectronaut",
        header=r"(PG|PEP|EG)\.\w+\t(.*\t)?[^\t]+\.(PG|PEP|EG)\.\w+",
        names=r"PG.Protein(Groups|Accessions)|PEP.StrippedSequence|EG.PrecursorId",
        families=(
            "*.PG.Quantity",
            "*.PEP.Quantity",
            "*.EG.TotalQuantity*",
            "*.PG.MS2Quantity",
            "*.PG.MS1Quantity",
            "*.PG.IBAQ",
        ),
        gaps=("Filtered",),
    ),
    Tool(
        "Compound Discoverer",
        header=r"(Tags\t)?Checked\t(Tags\t)?Name\tFormula\t|(.*\t)?Area..Max\.",
        names=r"Name|Calc..MW|Molecular.Weight|RT..min.",
        annotations=r"Area..Max..",
        families=("Norm. Area: *", "Area: *"),
    ),
    Tool(
        "Proteome Discoverer",
        header=r"(Checked\t)?(Protein.FDR.Confidence[^\t]*\t)?Master\t(.*\t)?Accession\t"
        r"|(.*\t)?Accession\t(.*\t)?Abundances?\W+(Normalized\W+)?F\d",
        names="Accession",
        families=("Abundances (Normalized): *", "Abundance: *"),
    ),
    *(
        Tool(
            "mzTab",
            first_line=r"(MTD|COM)\t",
            header=rf"{header}\t.*",
            closes=rf"(?!{row}|COM)\w",
            names=names,
            families=("*abundance_assay[*", "*abundance_study_variable[*"),
        )
        for header, row, names in [
            ("PRH", "PRT", "accession"),
            ("SMH", "SML", "SML_ID|identifier"),
            ("PEH", "PEP", "sequence|modifications|charge"),
        ]
    ),
    Tool(
        "Bracken",
        header=r"name\ttaxonomy_id\ttaxonomy_lvl\t[^\t]*_num\t",
        families=("*_frac", "*_num"),
    ),
    Tool(
        "MetaPhlAn",
        header=r"#?clade_name\t[^\t]*\trelative_abundance\t",
        families=("relative_abundance",),
    ),
    Tool("MetaPhlAn", header=r"#?clade_name\t", annotations="(NCBI|clade)_tax_?id"),
    Tool("PLINK", header=r"CHR\tSNP\t\(C\)M\tPOS\tCOUNTED\tALT\t", names="SNP", annotations="ALT"),
    Tool(
        "Olink",
        header=r"Assay\t",
        feature_ids="OlinkID",
        closes=r"(\w+ )?(LOD|[LU]LOQ)\t|Missing Data|Normalization\t|Assay warning",
        not_features=r".*\b(Ctrl|control)\b.*",
        technical="QC.*|.*Warning.*",
    ),
    Tool(
        "SomaScan",
        first_line=r"[!^]",
        opens=r"\^TABLE_BEGIN",
        feature_ids="SeqId",
        technical="RowCheck|SampleType|ScannerID|SampleMatrix|.*Notes",
    ),
    Tool(
        "Cary",
        header=r"(Wave(length|number)[^\t]*)\t([^\t]*\t\1\t|(Abs|%[TR]|Intensity[^\t]*)\t*$)",
        closes=r"\D*$|[^\t\d]",
        paired=True,
    ),
)
COUNTS = Tool("HTSeq or STAR", annotations="(gene.?)?length", not_features=COUNTERS)
"""Told by its counter rows, since whoever merges such counts writes the header."""
LINEAGES = Tool("MetaPhlAn", annotations="(NCBI|clade)_tax_?id")
"""Told by a kingdom above its phyla, since the header differs between versions."""

_AS_SPECTRA = "Export each spectrum as JCAMP-DX or as two columns of text, and give their folder."
_AS_TABLE = "Export its table as CSV or Parquet."
_UNREAD = [
    (rb"\n\n\xfe\xfe", NEVER, "a Bruker OPUS spectrum", _AS_SPECTRA),
    (rb"Spectral (Data|Exte) File", r"sp[ag]", "an OMNIC SPA spectrum", _AS_SPECTRA),
    (rb"(?s)[^A-Za-z][KLM].{0,500}\0{8}", "spc", "a GRAMS SPC spectrum", _AS_SPECTRA),
    (rb"PEPE", "sp", "a PerkinElmer SP spectrum", _AS_SPECTRA),
    (rb"WDF1", "wdf", "a Renishaw WDF spectrum", _AS_SPECTRA),
    (rb"L~S ", "jws", "a JASCO JWS spectrum", _AS_SPECTRA),
    (rb"ASD|as\d", "asd", "an ASD spectrum", _AS_SPECTRA),
    (
        rb"\x01\xa1F\0i\0n",
        NEVER,
        "a Thermo RAW file",
        "Export a table of features from the program that finds them.",
    ),
    (rb"FCS\d\.\d", "fcs", "an FCS file of flow cytometry", _AS_TABLE),
    (
        rb"\x6c\x1b[\x01-\x11]",
        "pgen",
        "a PLINK binary file",
        "Have PLINK recode it as additive text (.raw).",
    ),
    (rb"\d+ \d+\r?\n", NEVER, "word2vec's binary form", "Save it with binary=False."),
    (rb"\xba\x16\x4f\x2f", NEVER, "a fastText model", "Give its .vec file."),
    (rb"\x80[\x02-\x05]", "pkl|pickle|joblib", "a Python pickle", _AS_TABLE),
    (rb"ARROW1|FEA1", "feather|arrow", "a Feather or Arrow file", _AS_TABLE),
    (rb"\$FL[23]", "z?sav", "an SPSS file", _AS_TABLE),
    (rb"<stata_dta>", "dta", "a Stata file", _AS_TABLE),
    (rb"HEADER RECORD\*", "sas7bdat|xpt", "a SAS file", _AS_TABLE),
    (rb"SQLite format 3", NEVER, "an SQLite database", _AS_TABLE),
    (rb"CDF[\x01\x02\x05]", NEVER, "a NetCDF file", _AS_TABLE),
    (
        rb"\x0b\x0e\x0a[\x0c\xc1]",
        "qs2?|fst",
        "an R file of the qs or fst package",
        "Save it with saveRDS.",
    ),
    (
        rb"(?s).{257}ustar|7z\xbc\xaf|Rar!",
        NEVER,
        "a tar, 7z or RAR archive",
        "Unpack it, or use zip.",
    ),
    (rb"\x28\xb5\x2f\xfd", NEVER, "packed with Zstandard", "Unpack it, or use gzip."),
]
"""How a binary file starts, its suffixes, what it is, and how to export it."""


def unread_format(source: InputFile) -> str | None:
    """Return a refusal that names the file's format, if it is a known one that is not read."""
    head = source.head
    if head.startswith(b"# Created by Octave"):
        return f"{source.name} is in Octave's own format. Save it with save -v7."
    if b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    suffix = source.name.rpartition(".")[2].lower()
    found = [entry for entry in _UNREAD if re.match(entry[0], head)]
    found += [entry for entry in _UNREAD if re.fullmatch(entry[1], suffix)]
    return (
        f"{source.name} is {found[0][2]}, which rpcore does not read. {found[0][3]}"
        if found
        else None
    )
