"""What each of the plots' parameters means, written once for every docstring that lists it."""

from oddsmith.docstrings import Glossary

PANELS = "list of Axes: One for each panel. By default, those of a new figure."
ANY_MODEL = "fitted estimator or parameters: The textbook's `(w, b)`, `[w, b]`, theta or all_theta will do."

documented = Glossary(
    {
        "model": "estimator: A fitted oddsmith estimator.",
        "X": "array or data frame: A row for each case. A flat X is one feature.",
        "x": "array: The one feature.",
        "y": "array or series: The target of each row.",
        "features": "name, position or list of them: The one or two columns on the axes.",
        "names": "list of str: The names of an array's columns. A frame has its own.",
        "target": "str: The name of y. A series has its own.",
        "ax": "Axes: Where to draw. By default, on a new figure.",
        "path": "str or path: A file whose name ends in .png, .svg or .pdf.",
        "style": "dict: Matplotlib's keywords for lines and markers, such as `color` and `marker`. "
        "A list gives a value for each class or series.",
    }
).documented
