"""The marks of the tools and archives that write features in rows and samples in columns.

`exports` does the reading. Patterns ignore case, and see a line without its quotation marks and
with a tab for every separator.
"""

from dataclasses import dataclass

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
    summaries: str = NEVER
    """What stands above the heading of a column that sums up several samples."""
    families: tuple[str, ...] = ()
    """Headings of the several columns of each sample, best first, with * for its name."""
    paired: bool = False
    """Each sample has its own column of wavelengths, with its name above."""
    not_features: str = NEVER
    flags: str = NEVER
    """Headings of columns with a + for a row that is not a feature."""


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
    Tool(
        "MaxQuant",
        header=r"(.*\t)?Majority.protein.IDs\t",
        annotations="iBAQ.peptides",
        families=(
            *("LFQ intensity *", "Reporter intensity corrected *", "Ratio H/L normalized *"),
            *("Intensity *", "iBAQ *"),
        ),
        not_features="(REV|CON)__.*",
        flags="Reverse|Decoy|(Potential.)?contaminant|Only.identified.by.site",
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
        "Cary",
        header=r"(Wave(length|number)[^\t]*)\t([^\t]*\t\1\t|(Abs|%[TR]|Intensity[^\t]*)\t*$)",
        closes=r"\D*$|[^\t\d]",
        paired=True,
    ),
)
COUNTS = Tool("HTSeq or STAR", annotations="(gene.?)?length", not_features=COUNTERS)
"""Told by its counter rows, since whoever merges such counts writes the header."""
