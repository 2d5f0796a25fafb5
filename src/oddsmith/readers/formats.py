"""Which format a file has. It is told by content, since a pipe has no name and names can be wrong."""

import re
from codecs import BOM_UTF8

from oddsmith.errors import InputError

TEXT, LIBSVM, PARQUET, WORKBOOK = "text", "LIBSVM", "Parquet", "workbook"

# The first pattern that matches the start of a file names its format. The refused ones are tried first.
_READ = {
    PARQUET: rb"PAR1.{0,11}\x15",
    "NumPy": rb"\x93NUMPY|PK\x03\x04.{26}[ -~]+?\.npy",
    WORKBOOK: rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Arrow": rb"ARROW1\0|FEA1\0",
    "Arrow stream": rb"\xff\xff\xff\xff..\0\0",
    "ORC": rb"ORC[\0-\x08\x0a-\x1f].{0,60}\0",
    "Avro": rb"Obj\x01",
    "Stata": rb"<stata_dta>|[h-s][\x01\x02]\x01\0",
    "SPSS": rb"\$FL[23]@",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "MATLAB": rb"MATLAB 5\.0 MAT-file",
    "ARFF": rb"(?i)(\s|%[^\n]*\n)*+@relation\s",
    "JSON": rb'(```\w*|//[^\n]*)?\s*(\[\s*)?\{\s*"[^"]*"\s*:',
}
_REFUSED = {
    "a MATLAB 7.3 file, which Octave and MATLAB can save with -v7 instead": rb"MATLAB 7\.3",
    "an HDF5 file": rb"\x89HDF",
    "an R data file (.rds or .RData)": rb"RD[XAB][23]\n|[XB]\n\0\0\0[\x02\x03]",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an Access database": rb"\0\x01\0\0Standard (Jet|ACE)",
    "a dBase file": rb"[\x03\x30\x83\x8b].[\x01-\x0c][\x01-\x1f]...\0",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "an SPSS portable file": rb".{0,250}SPSS PORT FILE",
    "a Word or PowerPoint document": rb"PK\x03\x04.*?(word/document|ppt/presentation)\.xml",
    "a PDF document": rb"%PDF-",
    "an RTF document": rb"\{\\rtf",
    "an HTML page": rb"(?i)\s*<(!doctype html|html|table|head|meta)[\s>]",
    "an XML document": rb"\s*<\?xml",
    "a script of SQL statements": (
        rb"(?i)(\s|--[^\n]*\n|/\*.*?\*/;?)*+(begin;|set [^\n]*;|(create|drop) table |insert into )"
    ),
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a tar archive, which must be unpacked first": rb".{257}ustar[\0 ]",
    "a 7z or RAR archive, which must be unpacked first": rb"7z\xbc\xaf|Rar!\x1a",
    "compressed with LZ4, Snappy or compress": rb'\x04"M\x18|\xff\x06\0\0sNaPpY|\x1f\x9d',
}
_LINES_JUDGED, _BYTES_JUDGED = 50, 1_000
_LIBSVM_LINE = re.compile(rb"\s*[-+.\deE]+(\s+(qid|\d+):[-+.\w]+)*\s*")


def format_of(start: bytes, file: str) -> str:
    """The name of the format of a file that starts so. A format that is not read is refused by name."""
    start = start.removeprefix(BOM_UTF8)
    # Nearly every table starts so, and is spared the time that it takes to compile the patterns.
    if not _is_plain_table(start):
        for name, signature in (_REFUSED | _READ).items():
            if not re.match(signature, start, re.DOTALL):
                continue
            if name in _READ:
                return name
            raise InputError(f"{file} is {name}. It cannot be read: save the table as CSV or Parquet.")
    return LIBSVM if _is_libsvm(start) else TEXT


def _is_plain_table(start: bytes) -> bool:
    return b"\0" not in start and re.match(rb'[\w"][\w" .-]*[,;\t|]', start) is not None


def _is_libsvm(start: bytes) -> bool:
    lines = [line.partition(b"#")[0] for line in start.splitlines()[:_LINES_JUDGED]]
    # Shortened at a space, since the last line may be cut in mid-entry.
    lines = [
        line if len(line) < _BYTES_JUDGED else line[:_BYTES_JUDGED].rpartition(b" ")[0] for line in lines
    ]
    lines = [line for line in lines if line.strip()]
    return any(b":" in line for line in lines) and all(map(_LIBSVM_LINE.fullmatch, lines))
