"""The data sets: `load(name)` gives X and y. Synthetic ones are seeded, and arrays are cached on disk."""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import CACHE, Unavailable

Data = tuple[Any, Any]
FASHION = Path("/usr/share/datasets/fashion-mnist")


def labels(scores: Any, shift: float = 0.0, deviation: float = 2.0) -> Any:
    """Draw labels from a logistic or softmax model whose scores have this standard deviation."""
    rng = np.random.default_rng(1)
    scores = deviation * (scores - scores.mean(axis=0)) / scores.std()
    if scores.ndim == 1:
        return (scores + shift + rng.logistic(size=len(scores)) > 0).astype(np.int64)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def gaussian(rows: int, columns: int, classes: int = 2, decay: float = 1.0, shift: float = 0.0) -> Data:
    """The variance of the k-th principal component falls as 1/k**decay, and averages 1."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    if decay:
        variances = np.arange(1.0, columns + 1) ** -decay
        rotation = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
        X = X @ (np.sqrt(variances / variances.mean())[:, None] * rotation)
    return X, labels(X @ rng.standard_normal(columns if classes == 2 else (columns, classes)), shift)


def mixed_units() -> Data:
    """Skewed, binary and normal columns over six orders of magnitude, with about 2% positives."""
    X, _ = gaussian(500_000, 40)
    X[:, :10] = np.exp(X[:, :10] / 2)
    X[:, 10:20] = X[:, 10:20] > 1
    rng = np.random.default_rng(2)
    y = labels(X @ rng.standard_normal(40), shift=-5.5)
    return (X + rng.uniform(0, 5, 40)) * 10 ** rng.uniform(-2, 4, 40), y


def screen() -> Data:
    """Five covariates, and then 10,000 columns of which twenty matter."""
    X, _ = gaussian(1000, 10_005, decay=0)
    return X, labels(X[:, :25].sum(axis=1))


def regression() -> Data:
    X, _ = load("medium")
    rng = np.random.default_rng(2)
    return X, X @ rng.standard_normal(100) + 5 * rng.standard_normal(len(X))


def ten_targets() -> Data:
    X, _ = load("medium")
    rng = np.random.default_rng(2)
    return X, X @ rng.standard_normal((100, 10)) + 5 * rng.standard_normal((len(X), 10))


def zipf(rng: np.random.Generator, levels: int, size: int) -> Any:
    weights = 1 / np.arange(1.0, levels + 1)
    return rng.choice(levels, size, p=weights / weights.sum())


def tfidf(counts: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfTransformer

    return sparse.csr_matrix(TfidfTransformer().fit_transform(counts.astype(np.float64)))


def text(rows: int = 150_000, words: int = 60_000) -> Data:
    rng = np.random.default_rng(0)
    row = np.repeat(np.arange(rows, dtype=np.int32), 1 + rng.lognormal(4.2, 0.6, rows).astype(int))
    word = rng.permutation(words).astype(np.int32)[zipf(rng, words, len(row))]
    X = tfidf(sparse.csr_matrix((np.ones(len(row)), (row, word)), shape=(rows, words)))
    return X, labels(X @ rng.standard_normal(words), deviation=3)


def table(rows: int, numeric: int, levels: tuple[int, ...] = ()) -> Data:
    """A pandas frame: numeric columns, then categories whose levels follow Zipf's law."""
    import pandas as pd

    rng = np.random.default_rng(2)
    numbers = gaussian(rows, numeric)[0].round(4) if numeric else np.empty((rows, 0))
    frame = pd.DataFrame(numbers, columns=[f"x{j}" for j in range(numeric)])
    scores = numbers @ rng.standard_normal(numeric)
    for j, count in enumerate(levels):
        codes = zipf(rng, count, rows)
        frame[f"c{j}"] = pd.Categorical.from_codes(codes, [f"v{k:03}" for k in range(count)])
        scores += rng.standard_normal(count)[codes]
    return frame, labels(scores)


def latent_table(rows: int) -> Data:
    """A frame, and each row's score plus logistic noise."""
    frame, rng = table(rows, 8, (3, 5))[0], np.random.default_rng(3)
    scores = frame.select_dtypes("number").to_numpy() @ rng.standard_normal(8) / 3
    scores += (frame.c0.cat.codes - frame.c1.cat.codes / 2).to_numpy() / 3
    return frame, scores + rng.logistic(size=rows)


def ordered_table(rows: int) -> Data:
    frame, latent = latent_table(rows)
    return frame, np.digitize(latent, [-2, -0.5, 0.5, 2])


SET_SIZE = 5


def matched_table(rows: int, most_cases: int) -> Data:
    frame, latent = latent_table(rows)
    ranks = (-latent).reshape(-1, SET_SIZE).argsort().argsort()
    is_case = ranks <= np.random.default_rng(4).integers(most_cases, size=(len(ranks), 1))
    return frame.assign(set=np.arange(rows) // SET_SIZE), is_case.ravel().astype(int)


def as_matrix(X: Any) -> Any:
    """A frame as numbers, with one column per sorted level of a category. Arrays pass through."""
    if not hasattr(X, "columns"):
        return X
    if not any(dtype == "category" for dtype in X.dtypes):
        return X.to_numpy()
    parts = [
        sparse.identity(len(column.cat.categories), format="csr")[column.cat.codes.to_numpy()]
        if column.dtype == "category"
        else sparse.csr_matrix(column.to_numpy(float)[:, None])
        for _, column in X.items()
    ]
    return sparse.hstack(parts, format="csr")


def reference(name: str) -> Path:
    path = Path(os.environ.get("ODDSMITH_REFERENCE_DATA", "")) / name
    if not path.exists():
        raise Unavailable(f"no {name} under $ODDSMITH_REFERENCE_DATA")
    return path


def stored(name: str) -> Data:
    with np.load(path := reference(name)) as file:
        return (file["X"] if "X" in file else sparse.load_npz(path)).astype(np.float64), file["y"].astype(int)


def adult() -> Data:
    import pandas as pd

    frame = pd.read_csv(reference("tables/adult.csv"), skipinitialspace=True)
    y = (frame.pop("income") == ">50K").to_numpy(int)
    return np.ascontiguousarray(pd.get_dummies(frame).to_numpy(float)), y


def birthwt() -> Data:
    import pandas as pd

    frame = pd.read_csv(reference("models/birthwt.csv"), dtype={"race": "category"})
    return frame, frame.pop("low").to_numpy()


def amazon() -> Data:
    import pandas as pd

    frame = pd.read_parquet(reference("bench/amazon_access.parquet"))
    y = frame.pop("ACTION").to_numpy()
    return frame.apply(lambda codes: codes.str.zfill(6)).astype("category"), y


def fashion_shirts() -> Data:
    if not FASHION.exists():
        raise Unavailable("Debian's dataset-fashion-mnist is not installed")
    pixels, kinds = (
        np.frombuffer(gzip.decompress((FASHION / f"train-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return pixels[16:].reshape(-1, 784) / 255, (kinds[8:] == 6).astype(int)


def changed(data: Data, X: Callable[[Any], Any] = lambda X: X, y: Callable[[Any], Any] = lambda y: y) -> Data:
    return X(data[0]), y(data[1])


PROBLEMS: dict[str, Callable[[], Data]] = {
    "tall-correlated": lambda: gaussian(600_000, 90),
    "tall-float32": lambda: changed(load("tall-correlated"), np.float32),
    "tall-column-major": lambda: changed(load("tall-correlated"), np.asfortranarray),
    "tall-independent": lambda: gaussian(600_000, 90, decay=0),
    "mixed-units": mixed_units,
    "adult-one-hot": adult,
    "wide": lambda: gaussian(30_000, 800),
    "fashion": fashion_shirts,
    "ten-classes": lambda: gaussian(100_000, 100, classes=10),
    "digits": lambda: changed(stored("course/ex3data1_8bit.npz"), lambda X: X / 255, lambda y: y % 10),
    "medium": lambda: gaussian(100_000, 100),
    "regression": regression,
    "ten-targets": ten_targets,
    "tiny": lambda: gaussian(200, 3),
    "small": lambda: gaussian(700, 12),
    "categories": lambda: table(500_000, 0, (3, 7, 12, 24, 50, 76, 150, 300, 600)),
    "text": text,
    "newsgroups-20": lambda: changed(stored("bench/newsgroups20.npz"), tfidf),
    "newsgroups-2": lambda: changed(load("newsgroups-20"), y=lambda y: (y >= 10).astype(int)),
    "sms-spam": lambda: stored("bench/sms_spam.npz"),
    "a9a": lambda: stored("bench/a9a.npz"),
    "amazon": amazon,
    "leukemia": lambda: stored("bench/leukemia_all.npz"),
    "million": lambda: gaussian(1_000_000, 20),
    "million-table": lambda: table(1_000_000, 20, (5, 8, 12, 25, 50)),
    "formula-table": lambda: table(200_000, 8, (3, 5, 12)),
    "birthwt": birthwt,
    "ordinal": lambda: ordered_table(100_000),
    "matched": lambda: matched_table(100_000, 1),
    "matched-several": lambda: matched_table(100_000, 3),
    "each": screen,
    "hundred-table": lambda: table(100, 4),
    "descent": lambda: gaussian(10_000, 20),
    "six-points": lambda: (
        np.array([[0.5, 1.5], [1, 1], [1.5, 0.5], [3, 0.5], [2, 2], [1, 2.5]]),
        np.array([0, 0, 0, 1, 1, 1]),
    ),
    "mid-size": lambda: gaussian(5_000, 50),
    "3-columns": lambda: gaussian(500_000, 3),
    "3000-columns": lambda: gaussian(4_000, 3_000),
    "100-classes": lambda: gaussian(10_000, 30, classes=100),
    "integers": lambda: changed(gaussian(100_000, 50), lambda X: np.rint(10 * X).astype(np.int64)),
    "frame": lambda: table(100_000, 50),
    "rare-positives": lambda: gaussian(300_000, 30, shift=-11.2),
}


def load(name: str) -> Data:
    """X and y. The disk copy is also how a peer in another environment gets the very same numbers."""
    path = CACHE / "data" / f"{name}.npz"
    if path.exists():
        with np.load(path) as file:
            if "X" in file:
                return file["X"], file["y"]
            parts = file["data"], file["indices"], file["indptr"]
            return sparse.csr_matrix(parts, shape=tuple(file["shape"])), file["y"]
    X, y = PROBLEMS[name]()
    if not hasattr(X, "columns"):
        keys = "data", "indices", "indptr", "shape"
        arrays = {key: getattr(X, key) for key in keys} if sparse.issparse(X) else {"X": X}
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(partial := path.with_suffix(f".{os.getpid()}.npz"), y=y, **arrays)
        partial.replace(path)
    return X, y


def csv_file(name: str) -> Path:
    """The problem as a file with the target last, for the rows that time a whole process."""
    if name == "adult-one-hot":
        return reference("tables/adult.csv")
    path = CACHE / "data" / f"{name}.csv"
    if not path.exists():
        import polars as pl

        frame, y = load(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        pl.from_pandas(frame.assign(y=y)).write_csv(partial := path.with_suffix(".partial"))
        partial.replace(path)
    return path
